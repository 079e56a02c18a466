// Linux only.
#pragma once

#include <cstdint>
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

// The first `libraryCount` loaded files, the program included, call these in place of the functions
// named. None of those files may be in the middle of being loaded.
void redirectImports(std::span<const Redirection> redirections, size_t libraryCount);

// For a clone with one thread: the same for every loaded file.
inline void redirectImports(std::initializer_list<Redirection> redirections) {
  redirectImports(std::span(redirections.begin(), redirections.end()), SIZE_MAX);
}

}  // namespace forkmark::os
