// A clone that does nothing but hand its memory back on request. POSIX only.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "os/child.h"
#include "os/descriptor.h"
#include "os/inheritance.h"

namespace forkmark::os {

// Requests go over a socket and bytes come back through shared memory, which takes no right to
// trace the clone. It fills one slot while the parent uses another. The clone exits when the socket
// closes, so it outlives its parent on no system.
class MemoryClone {
 public:
  // Forks. Hold forkLock().
  explicit MemoryClone(std::span<const Bytes> ranges);

  // How the clone holds each of the ranges. Call it once, before any read. By then the clone has
  // let go of the descriptors that it inherited.
  std::vector<Inherited> awaitReport();
  using Visit = std::function<void(const std::byte* address, std::span<const std::byte> held)>;
  // Visits what the clone holds in the ranges, in order, in pieces that are cut between pages.
  // Throws, now and ever after, if the clone has ended or stopped answering.
  void visit(std::span<const Bytes> ranges, const Visit& visit);
  int pid() const { return child_->pid(); }

 private:
  void awaitSlot();
  void receive(Bytes into);
  [[noreturn]] void fail(bool isSilent);

  std::vector<Inherited> report_;
  Mapping slots_;
  // Requests so far. Number n is answered in slot n, modulo the number of slots.
  size_t asked_ = 0;
  size_t answered_ = 0;
  std::unique_ptr<Child> child_;
  Descriptor socket_;  // After child_: closing it ends a clone that cannot be killed.
  std::string failure_;
};

}  // namespace forkmark::os
