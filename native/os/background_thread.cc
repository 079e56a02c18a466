#include "os/background_thread.h"

#include <new>

#include "os/clock.h"
#include "os/faults.h"
#include "os/threads.h"

namespace forkmark::os {

BackgroundThread::BackgroundThread(const char* name) : thread_([this, name] { run(name); }) {}

void BackgroundThread::close() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard guard(lock_);
    closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void BackgroundThread::post(std::function<void()> task, int64_t tag, uint32_t threads) {
  if (injectedFault("post") != 0) throw std::bad_alloc();
  {
    const std::lock_guard guard(lock_);
    tasks_.push_back({std::move(task), tag});
    if (threadId_ != 0) keepOffCore(currentCore(), threadId_, threads);
  }
  changed_.notify_all();
}

void BackgroundThread::cancel(int64_t tag) {
  const std::lock_guard guard(lock_);
  std::erase_if(tasks_, [tag](const Task& task) { return task.tag == tag; });
}

bool BackgroundThread::idle() {
  const std::lock_guard guard(lock_);
  return !running_ && tasks_.empty();
}

bool BackgroundThread::hold() {
  const std::lock_guard guard(lock_);
  held_ = true;
  return !running_;
}

void BackgroundThread::resume() {
  const std::lock_guard guard(lock_);
  held_ = false;
  if (!tasks_.empty()) changed_.notify_all();
}

void BackgroundThread::waitUntilIdle() {
  resume();
  std::unique_lock guard(lock_);
  changed_.wait(guard, [this] { return !running_ && tasks_.empty(); });
}

void BackgroundThread::run(const char* name) {
  becomeBackground(name);
  std::unique_lock guard(lock_);
  threadId_ = threadId();
  while (true) {
    changed_.wait(guard, [this] { return closing_ || (!held_ && !tasks_.empty()); });
    if (closing_) return;
    const std::function<void()> task = std::move(tasks_.front().run);
    tasks_.pop_front();
    running_ = true;
    guard.unlock();
    task();
    guard.lock();
    running_ = false;
    changed_.notify_all();
  }
}

}  // namespace forkmark::os
