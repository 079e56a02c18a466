// Linux only.
#pragma once

#include <initializer_list>
#include <string_view>

namespace forkmark::os {

struct Redirection {
  template <class Function>
  Redirection(std::string_view name, Function* to) : name(name), to(reinterpret_cast<void*>(to)) {}

  std::string_view name;
  void* to;
};

// For a clone with one thread: every loaded library calls these in place of the functions named.
void redirectImports(std::initializer_list<Redirection> redirections);

}  // namespace forkmark::os
