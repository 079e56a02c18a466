// A write watch on memory that other code owns, and that other watches may overlap.
#pragma once

#include "freeze/write_watch.h"

namespace forkmark::os {

// A page is *suspect* from the first write, drop or remapping after the watch began. Any thread may
// write, and each watch may belong to a different thread.
//
// A device writes to a page that is pinned for it (O_DIRECT, io_uring) without a fault. Pinning
// counts as a write, so the watch misses only pages that were pinned already when it protected
// them. After each protection, fork and call `suspectPinned`, before trusting `suspects`.
class SharedWatch {
 public:
  virtual ~SharedWatch() = default;

  // Visits, in order, the parts of the range that are suspect or lie outside the watched pages.
  virtual void suspects(Bytes range, const WriteWatch::Visit& visit) = 0;
  // A fork copies pinned pages at once, so this suspects each page that the clone does not share.
  // It suspects them all if the pid is 0, or if the OS does not tell.
  virtual void suspectPinned(Bytes range, int clonePid) = 0;
  // Tells that the range was found unchanged. That ends the suspicion of pages that are unwritten
  // since `protectAgain`. Other watches keep their own suspicions.
  virtual void noteUnchanged(Bytes range) = 0;
  // Whether comparing unchanged pages has by now cost about as much as a fork.
  virtual bool shouldProtectAgain() const = 0;
  virtual void protectAgain(Bytes range) = 0;
};

// Watches the whole pages inside the range, and so none that it shares with its neighbours. Sees
// only this process's writes. Null if the OS has no such watch, or refuses it. POSIX only.
std::unique_ptr<SharedWatch> watchShared(Bytes range);

}  // namespace forkmark::os
