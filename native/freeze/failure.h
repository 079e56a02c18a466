#pragma once

#include <string>

namespace forkmark::freeze {

// Why a marker will never complete. The cycle falls back, and reports this.
struct Failure {
  const char* code;
  std::string message;
};

}  // namespace forkmark::freeze
