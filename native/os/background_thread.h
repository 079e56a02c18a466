#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace forkmark::os {

// Runs tasks in order on a thread that is started once, so that no pause pays for starting it.
class BackgroundThread {
 public:
  explicit BackgroundThread(const char* name);
  // Drops the queued tasks and waits for the running one.
  ~BackgroundThread();

  // The task must not throw.
  void post(std::function<void()> task);
  bool idle();
  void waitUntilIdle();

 private:
  void run(const char* name);

  std::mutex lock_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  bool running_ = false;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace forkmark::os
