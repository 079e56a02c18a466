// Waiting and scheduling. Everything here is async-signal-safe.
#pragma once

#include <atomic>
#include <cstdint>

namespace forkmark::os {

// Sleeps while `word` holds `seen`, for at most the time-out. It may return early. The word may be
// shared with a clone.
void waitOnWord(const std::atomic<uint32_t>& word, uint32_t seen, uint64_t timeoutNs);
void wakeWord(const std::atomic<uint32_t>& word);

// Hint: names the calling thread (15 characters at most), and keeps it from preempting the mutator
// when it wakes.
void becomeBackground(const char* name);

// The core that the caller is on, or -1 where the OS does not tell or forbids the hints here. Under
// a seccomp filter, the first call forks to find that out.
int currentCore();

// Hint: gives a thread or a clone (0 for the caller) the caller's cores, less `core` if that leaves
// one for each of `threads`. Threads that it starts later inherit them. A scheduler that leaves it
// on the mutator's core stalls the mutator for whole time slices.
void keepOffCore(int core, uint64_t threadId, uint32_t threads);

// Starts a thread inside a forked clone, where the C library's threads are off limits. It shares
// the caller's thread-local storage and cannot be joined. False where the OS has no such call.
bool startCloneThread(int (*body)(void*), void* argument);

}  // namespace forkmark::os
