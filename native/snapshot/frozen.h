// What snapshot.capture() needs of a platform: freeze some ranges, read them later, let go.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "os/memory.h"
#include "snapshot/os/write_watch_shared.h"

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
  // Whether a write watch may be put on it. A heap's collector has its own use for its pages.
  bool isWatchable;
};

struct Extent {
  size_t offset;
  size_t length;
};

// The bytes of some ranges as they were at one instant. Destroying it releases them.
class Frozen {
 public:
  Frozen() = default;
  virtual ~Frozen() = default;
  Frozen(const Frozen&) = delete;
  Frozen& operator=(const Frozen&) = delete;

  using Visit = std::function<void(size_t offset, std::span<const std::byte> frozen)>;
  // Visits these extents of range number `index`, in order and in pieces. The caller has checked
  // the bounds, and none is empty. Throws if the frozen bytes are lost. The live range may be gone
  // by now, and is never read.
  virtual void visit(size_t index, std::span<const Extent> extents, const Visit& visit) = 0;
  // The watch that began before the freeze, ready to be asked about `live`. Null if there is none,
  // or if `live` is not at `offset` in the range, because its buffer has moved.
  virtual os::SharedWatch* watch(size_t /*index*/, size_t /*offset*/, os::Bytes /*live*/) {
    return nullptr;
  }
  // 0 if there is no clone.
  virtual int clonePid() const = 0;
};

// Each platform defines this. Ranges may overlap, or be empty. Throws if nothing was frozen.
std::unique_ptr<Frozen> freeze(std::span<const Range> ranges);

}  // namespace forkmark::capture
