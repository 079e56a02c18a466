// A clone that does nothing but hand its memory back on request. POSIX only.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "os/child.h"
#include "os/descriptor.h"
#include "os/inheritance.h"

namespace forkmark::os {

// The bytes come over a socket, which takes no right to trace the clone. The clone exits when the
// socket closes, so it outlives its parent on no system.
class MemoryClone {
 public:
  // Forks. Hold forkLock().
  explicit MemoryClone(std::span<const Bytes> ranges);

  // How the clone holds each of the ranges. Call it once, before any read. By then the clone has
  // let go of the descriptors that it inherited.
  std::vector<Inherited> awaitReport();
  // Throws, now and ever after, if the clone has ended or stopped answering.
  void read(const std::byte* address, Bytes into);
  int pid() const { return child_->pid(); }

 private:
  void receive(Bytes into);
  [[noreturn]] void fail(bool isSilent);

  std::vector<Inherited> report_;
  std::unique_ptr<Child> child_;
  Descriptor socket_;  // After child_: closing it ends a clone that cannot be killed.
  std::string failure_;
};

}  // namespace forkmark::os
