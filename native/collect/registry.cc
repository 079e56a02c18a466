#include "collect/registry.h"

#include <map>
#include <stdexcept>

namespace forkmark::collect {
namespace {

// The table is inside a function, since other files' constants are initialised in no set order.
// It changes only while the addon loads.
std::multimap<std::string, BackendKind>& kinds() {
  static std::multimap<std::string, BackendKind> byName;
  return byName;
}

bool isOffered(const BackendKind& kind) { return kind.offered == nullptr || kind.offered(); }

}  // namespace

void registerBackend(const BackendKind& kind) noexcept { kinds().emplace(kind.name, kind); }

std::vector<std::string> backendNames() {
  std::vector<std::string> names;
  for (const auto& [name, kind] : kinds()) {
    if (isOffered(kind)) names.push_back(name);
  }
  return names;
}

std::unique_ptr<Backend> createBackend(const std::string& name, const Geometry& geometry) {
  if (kinds().count(name) > 1) throw std::logic_error("two back ends are named '" + name + "'");
  const auto found = kinds().find(name);
  if (found == kinds().end() || !isOffered(found->second)) {
    throw std::runtime_error("it is not built for this platform");
  }
  return found->second.create(geometry);
}

}  // namespace forkmark::collect
