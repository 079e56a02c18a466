#pragma once

#include <napi.h>

#include "collect/backend.h"
#include "os/clock.h"

namespace forkmark::binding {

// The handle and every buffer share it, so memory stays mapped while JavaScript can reach it.
struct OpenHeap {
  // A clone may collect a heap that was garbage already, whose threads and memory it never had.
  ~OpenHeap() {
    if (owner != os::processId()) [[maybe_unused]]
      const auto* leaked = backend.release();
  }

  std::unique_ptr<collect::Backend> backend;
  uint32_t owner = os::processId();
};
using Share = std::shared_ptr<OpenHeap>;

inline OpenHeap& heapBehind(Napi::Value handle) {
  return **handle.As<Napi::External<Share>>().Data();
}

}  // namespace forkmark::binding
