// Linux only.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace forkmark::os {

// Makes a system call without touching errno or any other thread-local storage, which a thread
// that the C library did not start shares with another. Returns the result, or minus the error.
template <class A = long, class B = long, class C = long, class D = long>
long rawSyscall(long number, A a = 0, B b = 0, C c = 0, D d = 0) {
#if defined(__x86_64__)
  register long fourth asm("r10") = (long)d;
  asm volatile("syscall"
               : "+a"(number)
               : "D"((long)a), "S"((long)b), "d"((long)c), "r"(fourth)
               : "rcx", "r11", "memory");
  return number;
#elif defined(__aarch64__)
  register long call asm("x8") = number;
  register long first asm("x0") = (long)a;
  register long second asm("x1") = (long)b;
  register long third asm("x2") = (long)c;
  register long fourth asm("x3") = (long)d;
  asm volatile("svc 0" : "+r"(first) : "r"(call), "r"(second), "r"(third), "r"(fourth) : "memory");
  return first;
#else
  const int before = errno;
  const long result = syscall(number, a, b, c, d);
  const int error = errno;
  errno = before;
  return result < 0 ? -error : result;
#endif
}

}  // namespace forkmark::os
