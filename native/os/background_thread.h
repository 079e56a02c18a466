#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace forkmark::os {

// Runs tasks in order on a thread that is started once, so that no pause pays for starting it.
class BackgroundThread {
 public:
  static constexpr int64_t kNoTag = -1;

  explicit BackgroundThread(const char* name);
  ~BackgroundThread() { close(); }
  // Drops the queued tasks and waits for the running one.
  void close();

  // The task must not throw. `threads` counts this one and those that the task will start. Throws
  // std::bad_alloc, and then the task never runs.
  void post(std::function<void()> task, int64_t tag = kNoTag, uint32_t threads = 1);
  // For a task that is only a hint. False if there is no memory to queue it.
  template <class Hint>
  bool offer(const Hint& task, int64_t tag = kNoTag, uint32_t threads = 1) noexcept {
    try {
      post(task, tag, threads);
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }
  // Drops the queued tasks that have this tag.
  void cancel(int64_t tag);
  bool idle();
  void waitUntilIdle();
  // Starts no task until `resume`. True if none is running.
  bool hold();
  void resume();

 private:
  struct Task {
    std::function<void()> run;
    int64_t tag;
  };

  void run(const char* name);

  std::mutex lock_;
  std::condition_variable changed_;
  std::deque<Task> tasks_;
  bool running_ = false;
  bool held_ = false;
  bool closing_ = false;
  uint64_t threadId_ = 0;
  std::thread thread_;
};

}  // namespace forkmark::os
