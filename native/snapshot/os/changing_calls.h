// The system calls that change a file by its path. Linux only.
#pragma once

#include <array>
#include <cstdint>
#include <functional>

namespace forkmark::os {

struct FileChange {
  enum Kind { kWrite, kDelete, kRename };

  // A path that leads this process to the caller's file. It is null if the caller cannot be
  // followed: it is a 32-bit program, forbids debugging, or is a debugger itself.
  const char* path = nullptr;
  Kind kind = kWrite;
};

// The kernel's `ptrace_syscall_info` for a stop by seccomp, which older headers lack.
struct HeldCall {
  uint32_t operation;
  uint32_t architecture;
  std::array<uint64_t, 2> pointers;
  uint64_t number;
  std::array<uint64_t, 6> arguments;
};

// From now on the calling thread stops for its tracer at each such call. Without one the call
// fails.
bool holdChangingCalls();

// Whether a tracer could read a call's paths.
bool canReadPaths();

// It allocates nothing.
void forEachChange(int pid, const HeldCall& call,
                   const std::function<void(const FileChange&)>& visit);

}  // namespace forkmark::os
