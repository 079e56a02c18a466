// Linux only.
#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <span>
#include <string_view>

namespace forkmark::os {

struct Redirection {
  template <class Function>
  Redirection(std::string_view name, Function* to) : name(name), to(reinterpret_cast<void*>(to)) {}

  std::string_view name;
  void* to;
};

// Takes a loaded file's place in the order of loading, and an address inside it.
using FileChoice = std::function<bool(size_t index, const void* address)>;

// The chosen files call these in place of the functions named. None of those files may be in the
// middle of being loaded.
void redirectImports(std::span<const Redirection> redirections, const FileChoice& isChosen);

// For a clone with one thread: the same for every loaded file.
inline void redirectImports(std::span<const Redirection> redirections) {
  redirectImports(redirections, [](size_t, const void*) { return true; });
}

inline void redirectImports(std::initializer_list<Redirection> redirections) {
  redirectImports(std::span(redirections.begin(), redirections.end()));
}

}  // namespace forkmark::os
