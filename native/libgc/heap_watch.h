#pragma once

#include <functional>

#include "libgc/pages.h"
#include "os/descriptor.h"

namespace forkmark::libgc {

// A write watch on the scanned space, in a program that does not know of its descriptors.
class HeapWatch {
 public:
  using Visit = std::function<void(const Extent& offsets)>;

  explicit HeapWatch(const Pages& pages) : pages_(pages) {}

  // False if the OS has no such watch.
  bool start();
  // Visits what was written since the start, or since it was watched again. False if it cannot
  // tell.
  bool take(const Extent& offsets, bool watchAgain, const Visit& visit) const;
  void stop();
  // For when the descriptors may be the program's, or watch another process.
  void disown();

 private:
  bool open();
  os::Bytes space() const { return pages_.bytesAt({0, pages_.reservedBytes() / 2}); }

  const Pages& pages_;
  os::Descriptor faults_;
  os::Descriptor pagemap_;
};

}  // namespace forkmark::libgc
