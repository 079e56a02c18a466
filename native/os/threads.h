// Waiting and scheduling. Everything here is async-signal-safe.
#pragma once

#include <atomic>
#include <cstdint>

namespace forkmark::os {

// Sleeps while `word` holds `seen`, for at most the time-out. It may return early. The word may be
// shared with a clone.
void waitOnWord(const std::atomic<uint32_t>& word, uint32_t seen, uint64_t timeoutNs);
void wakeWord(const std::atomic<uint32_t>& word);

// Names the calling thread (15 characters at most), and keeps it from preempting the mutator when
// it wakes.
void becomeBackground(const char* name);

// Hint: runs another thread, or a clone, anywhere but on the caller's present core. A scheduler
// that leaves the two on one core stalls the mutator for whole time slices.
void keepOffThisCore(uint64_t threadId);

// Starts a thread inside a forked clone, where the C library's threads are off limits. It shares
// the caller's thread-local storage and cannot be joined. False where the OS has no such call.
bool startCloneThread(int (*body)(void*), void* argument);

}  // namespace forkmark::os
