#include "profile/finishers.h"

#include <algorithm>
#include <chrono>

namespace forkmark::profile {
namespace {

// Longer than a major collection, in which V8 takes no interrupt; short enough for Ctrl-C.
constexpr std::chrono::seconds kTimeToBegin{2};
constexpr std::chrono::seconds kTimeToFinish{30};

}  // namespace

Finishers& Finishers::ofProcess() {
  // Never destroyed: a signal may arrive while the process exits.
  static auto* finishers = new Finishers;
  return *finishers;
}

void Finishers::add(uint32_t id, std::function<void()> summon) {
  const std::lock_guard guard(lock_);
  threads_[id] = {std::move(summon)};
}

void Finishers::begin(uint32_t id) {
  const std::lock_guard guard(lock_);
  threads_[id].begun = true;
}

void Finishers::remove(uint32_t id) {
  const std::lock_guard guard(lock_);
  threads_.erase(id);
  changed_.notify_all();
}

void Finishers::finish(const std::function<bool(uint32_t)>& chosen) {
  std::unique_lock guard(lock_);
  const auto none = [&](auto test) {
    return std::none_of(threads_.begin(), threads_.end(), [&](const auto& entry) {
      return chosen(entry.first) && test(entry.second);
    });
  };
  for (auto& [id, thread] : threads_) {
    if (chosen(id) && !thread.begun) thread.summon();
  }
  changed_.wait_for(guard, kTimeToBegin, [&] { return none([](auto& t) { return !t.givenUp; }); });
  for (auto& [id, thread] : threads_) thread.givenUp |= chosen(id);
  changed_.wait_for(guard, kTimeToFinish, [&] { return none([](auto& t) { return t.begun; }); });
}

}  // namespace forkmark::profile
