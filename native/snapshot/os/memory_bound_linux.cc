// A process takes memory only while it runs, so the checks follow its CPU time. An exact reading
// walks the page tables, so a cheap overestimate says when one is due.
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "os/memory.h"
#include "snapshot/os/memory_bound.h"

namespace forkmark::os {
namespace {

struct MemoryBound {
  uint64_t mostBytes;
  MemoryTaken* taken;
  uint64_t touchedAtReading;
};

MemoryBound memoryBound{};

// Grows by at least what this process takes. The faults cover copied pages, which add nothing to
// the resident size, and the resident size covers huge pages, which take one fault.
uint64_t touchedBytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<uint64_t>(usage.ru_minflt) * pageBytes() +
         static_cast<uint64_t>(usage.ru_maxrss) * 1024;
}

// The timer fires once, so that a slow reading cannot starve the clone's work.
void scheduleMemoryCheck() {
  const itimerval once{.it_interval = {}, .it_value = {.tv_sec = 0, .tv_usec = 2000}};
  setitimer(ITIMER_PROF, &once, nullptr);
}

void checkMemory(int /*signal*/) {
  const int interruptedErrno = errno;
  auto& [mostBytes, taken, touchedAtReading] = memoryBound;
  const uint64_t touched = touchedBytes();
  const uint64_t estimate = taken->bytes + (touched - touchedAtReading);
  if (estimate > std::min(mostBytes, taken->bytes + taken->bytes / 4)) {
    taken->bytes = unsharedBytes().value_or(estimate);
    touchedAtReading = touched;
    taken->passedBound = taken->bytes > mostBytes;
    if (taken->passedBound) _exit(1);
  }
  scheduleMemoryCheck();
  errno = interruptedErrno;
}

}  // namespace

void boundMemory(uint64_t mostBytes, MemoryTaken& taken) {
  memoryBound = {mostBytes, &taken, touchedBytes()};
  struct sigaction action {};
  action.sa_handler = checkMemory;
  action.sa_flags = SA_RESTART;
  sigaction(SIGPROF, &action, nullptr);
  scheduleMemoryCheck();
}

}  // namespace forkmark::os
