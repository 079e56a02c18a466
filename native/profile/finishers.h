// Lets one thread make others save their profiles, and wait for that, before they are ended.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>

namespace forkmark::profile {

// Threads go by Node's `threadId`.
class Finishers {
 public:
  static Finishers& ofProcess();

  // Any thread may call `summon`. It must make thread `id` call begin() and remove() soon.
  void add(uint32_t id, std::function<void()> summon);
  void begin(uint32_t id);
  void remove(uint32_t id);

  // Gives up on a thread that does not respond, such as one that is blocked in native code.
  void finish(const std::function<bool(uint32_t id)>& chosen);

 private:
  struct Thread {
    std::function<void()> summon;
    bool begun = false;
    bool givenUp = false;
  };

  std::mutex lock_;
  std::condition_variable changed_;
  std::map<uint32_t, Thread> threads_;
};

}  // namespace forkmark::profile
