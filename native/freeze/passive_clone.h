#pragma once

#include <memory>
#include <string>

#include "os/memory.h"

namespace forkmark::os {

// A frozen copy of this process that runs no code and is read from outside. Destroying it ends the
// process. One thread at a time may use it, not necessarily the one that captured it.
class PassiveClone {
 public:
  virtual ~PassiveClone() = default;

  virtual int pid() const = 0;
  // Copies what `source` held at the capture. `into` is committed. Throws std::system_error.
  virtual void read(const std::byte* source, Bytes into) = 0;
  // How much of a range this process no longer shares with the clone, where the OS tells.
  virtual std::optional<uint64_t> divergedBytes(Bytes /*range*/) { return std::nullopt; }
};

// Whether this build has such clones for users. On Linux only tests and benchmarks get them, since
// they have no advantage over a clone that marks.
bool offersPassiveClones();
// Throws std::exception with the reason if this machine has no such clones.
void requirePassiveClones();

// Windows only. False if there are no such clones, or the range is of a kind that they do not
// freeze.
bool passiveCloneCanHold(Bytes range);

// Only the ranges may be read, and they must be private memory. Throws std::system_error.
// On Windows this is PssCaptureSnapshot. On Linux it is a fork, so that the code that reads a
// clone can be tested and timed there; the ranges must be ones that forks do not inherit.
std::unique_ptr<PassiveClone> capturePassiveClone(std::span<const Bytes> ranges);

}  // namespace forkmark::os
