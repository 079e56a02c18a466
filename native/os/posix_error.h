#pragma once

#include <cerrno>
#include <system_error>

#include "os/faults.h"

namespace forkmark::os {

[[noreturn]] inline void throwErrno(const char* call, int code = errno) {
  throw std::system_error(code, std::generic_category(), call);
}

// True, with errno set, if a test has made the call fail.
inline bool failsByInjection(const char* call) {
  const int code = injectedFault(call);
  if (code != 0) errno = code;
  return code != 0;
}

inline void throwIfInjected(const char* call) {
  if (const int code = injectedFault(call)) throwErrno(call, code);
}

}  // namespace forkmark::os
