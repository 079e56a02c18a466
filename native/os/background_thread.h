#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace forkmark::os {

// Runs tasks in order on a thread that is started once, so that no pause pays for starting it.
class BackgroundThread {
 public:
  explicit BackgroundThread(const char* name);
  ~BackgroundThread() { close(); }
  // Drops the queued tasks and waits for the running one.
  void close();

  // The task must not throw.
  void post(std::function<void()> task, int64_t tag = -1);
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
