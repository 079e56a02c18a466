// libgc.so.1: the Boehm collector's binary interface over forkmark's `stw` and `fork` collectors.
// cycle.h has the cycle. This file has what every part needs.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <utility>

#define FORKMARK_EXPORT __attribute__((visibility("default")))
#define FORKMARK_API extern "C" FORKMARK_EXPORT
// Another name for a call. Arguments that the other lacks, such as a file and a line, are ignored.
#define FORKMARK_ALIAS(name, target) asm(".globl " #name "\n.set " #name ", " #target)

namespace forkmark::libgc {

using Address = uintptr_t;
inline constexpr size_t kWordBytes = sizeof(Address);
inline constexpr size_t kMiB = size_t{1} << 20;
static_assert(kWordBytes == 8, "the heap spans many GiB of addresses");

inline Address addressOf(const void* pointer) { return reinterpret_cast<Address>(pointer); }
template <class T = void>
T* pointerTo(Address address) {
  return reinterpret_cast<T*>(address);
}

inline Address wordAt(Address address) { return *pointerTo<const Address>(address); }

// A range of addresses, or of offsets in the heap.
struct Extent {
  Address begin;
  Address end;

  size_t bytes() const { return end - begin; }
  bool overlaps(const Extent& other) const { return begin < other.end && other.begin < end; }
};

// Writes the parts to standard error as one line, and aborts.
[[noreturn]] void fail(const char* first, const char* second = "", const char* third = "");
// Calls the program's warning procedure. `format` may take the one number.
void warn(const char* format, Address number = 0);

// While one lives, the thread is not cancelled, and errno is put back afterwards. The collector
// reads and writes files, and a thread that was cancelled there would leave its work half done.
class Undisturbed {
 public:
  Undisturbed() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelState_); }
  ~Undisturbed() {
    pthread_setcancelstate(cancelState_, nullptr);
    errno = errno_;
  }
  Undisturbed(const Undisturbed&) = delete;
  Undisturbed& operator=(const Undisturbed&) = delete;

 private:
  const int errno_ = errno;
  int cancelState_ = 0;
};

// The one lock. It guards all that is not a thread's own, `operator new` included. It is recursive,
// since callbacks that run under it may allocate.
class Lock {
 public:
  Lock() { acquire(); }
  ~Lock() { release(); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

  static void acquire() {
    if (depth_++ == 0) pthread_mutex_lock(&mutex_);
  }
  static void release() {
    if (--depth_ == 0) pthread_mutex_unlock(&mutex_);
  }
  static int depth() { return depth_; }

 private:
  // Most stays under the Lock are shorter than a sleep, so a waiter spins a little first.
  static inline pthread_mutex_t mutex_ = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
  static inline thread_local constinit int depth_ = 0;
};

}  // namespace forkmark::libgc
