// A seccomp filter may answer a call by killing the process. Linux only.
#pragma once

#include <atomic>
#include <optional>

namespace forkmark::os {

// How many filters the calling thread is under, or nothing if /proc does not tell. Before Linux 5.9
// any number of them counts as one.
std::optional<int> seccompFilterCount();

// Finds out whether some calls can be made without being killed. Under a filter it tries them once,
// in a throw-away child. A call that merely fails is safe.
class SeccompProbe {
 public:
  constexpr explicit SeccompProbe(void (*calls)()) : calls_(calls) {}
  // Async-signal-safe. False, for this once, if the child cannot be forked.
  bool isSafe();

 private:
  enum Verdict { kUnknown, kSafe, kFatal };

  void (*const calls_)();
  std::atomic<Verdict> verdict_{kUnknown};
};

}  // namespace forkmark::os
