// What snapshot.capture() needs of a platform: freeze some ranges, read them later, let go.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "os/memory.h"

namespace forkmark::capture {

// What the caller knows of a range. src/native/snapshot.ts has the same values.
enum class Placement : uint8_t {
  kUnknown,
  kKeptFromForks,  // Its owner has asked the OS to leave it out of every fork.
  kShared,         // No copy-on-write freezes it.
};

struct Range {
  os::Bytes bytes;
  Placement placement;
};

// The bytes of some ranges as they were at one instant. Destroying it releases them.
class Frozen {
 public:
  Frozen() = default;
  virtual ~Frozen() = default;
  Frozen(const Frozen&) = delete;
  Frozen& operator=(const Frozen&) = delete;

  // Fills `into` from `offset` in range number `index`; the caller has checked the bounds. Throws
  // if the frozen bytes are lost. The live range may be gone by now, and is never read.
  virtual void read(size_t index, size_t offset, os::Bytes into) = 0;
  // 0 if there is no clone.
  virtual int clonePid() const = 0;
};

// Each platform defines this. Ranges may overlap, or be empty. Throws if nothing was frozen.
std::unique_ptr<Frozen> freeze(std::span<const Range> ranges);

}  // namespace forkmark::capture
