// musl's clone() refuses CLONE_THREAD, and syscall() cannot return onto a new stack. So where the
// architecture is known, this makes the call itself.
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "os/threads.h"

namespace forkmark::os {
namespace {

// QEMU's user mode takes no fewer.
constexpr long kFlags =
    CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;

// The thread's id, or less than 0. The new thread never leaves the assembly.
long startOn(void* stackTop, int (*body)(void*), void* argument) {
#if defined(__x86_64__)
  long result = SYS_clone;
  asm volatile(
      "syscall; test %%rax, %%rax; jnz 1f;"
      "mov %[argument], %%rdi; call *%[body]; mov %%eax, %%edi; mov %[exit], %%eax; syscall; 1:"
      : "+a"(result)
      : "D"(kFlags), "S"(stackTop), [body] "b"(body), [argument] "d"(argument), [exit] "i"(SYS_exit)
      : "rcx", "r11", "memory", "cc");
  return result;
#elif defined(__aarch64__)
  register long result asm("x0") = kFlags;
  register void* stack asm("x1") = stackTop;
  register auto* start asm("x9") = body;
  register void* given asm("x10") = argument;
  register long call asm("x8") = SYS_clone;
  asm volatile("svc 0\n cbnz x0, 1f\n mov x0, x10\n blr x9\n mov x8, %[exit]\n svc 0\n 1:"
               : "+r"(result)
               : "r"(stack), "r"(start), "r"(given), "r"(call), [exit] "i"(SYS_exit)
               : "memory");
  return result;
#else
  return clone(body, stackTop, kFlags, argument);
#endif
}

}  // namespace

bool startCloneThread(int (*body)(void*), void* argument) {
  constexpr size_t kStackBytes = size_t{256} << 10;
  void* stack = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  return stack != MAP_FAILED &&
         startOn(static_cast<char*>(stack) + kStackBytes, body, argument) > 0;
}

}  // namespace forkmark::os
