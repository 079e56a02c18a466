// A write watch on memory that other code owns, and that other watches may overlap.
#pragma once

#include "freeze/write_watch.h"

namespace forkmark::os {

// A page is *suspect* from the first write, drop or remapping after the watch began, until it is
// acquitted. Any thread may write, and each watch may belong to a different thread.
class SharedWatch {
 public:
  virtual ~SharedWatch() = default;

  // Visits, in order, the parts of the range that are suspect or lie outside the watched pages.
  virtual void suspects(Bytes range, const WriteWatch::Visit& visit) = 0;
  // Protects the whole pages in the range, and then acquits them if `isUnchanged`. In that order no
  // write is missed. Other watches keep their own suspicions.
  virtual void acquit(Bytes range, const std::function<bool()>& isUnchanged) = 0;
};

// Watches the whole pages inside the range, and so none that it shares with its neighbours. Sees
// only this process's writes. Null if the OS has no such watch, or refuses it. POSIX only.
std::unique_ptr<SharedWatch> watchShared(Bytes range);

}  // namespace forkmark::os
