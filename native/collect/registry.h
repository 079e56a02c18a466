// The back ends of this build. Each names itself, with a constant at the end of its own file:
//
//   const Registration<MyBackend> kMine("mine");
#pragma once

#include <string>
#include <vector>

#include "collect/backend.h"

namespace forkmark::collect {

struct BackendKind {
  const char* name;
  std::unique_ptr<Backend> (*create)(const Geometry& geometry);
  // Whether the back end is offered, or null if it always is. Otherwise it counts as not built.
  bool (*offered)();
};

void registerBackend(const BackendKind& kind) noexcept;

template <class Kind>
struct Registration {
  explicit Registration(const char* name, bool (*offered)() = nullptr) noexcept {
    registerBackend({name, create, offered});
  }

  static std::unique_ptr<Backend> create(const Geometry& geometry) {
    return std::make_unique<Kind>(geometry);
  }
};

// Returns the names of the back ends on offer, in alphabetical order.
std::vector<std::string> backendNames();

// Throws std::exception with the reason if this build or this machine cannot run it.
std::unique_ptr<Backend> createBackend(const std::string& name, const Geometry& geometry);

}  // namespace forkmark::collect
