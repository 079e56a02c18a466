#pragma once

#include <atomic>
#include <cstdint>

namespace forkmark::libgc {

// A thread that the C library does not know, so it can be started in a clone, and while the world
// is stopped. It runs with every signal blocked. It shares its starter's thread-local storage, so
// it may touch errno only while its starter has no use for that, and may take none of the C
// library's locks.
class BareThread {
 public:
  enum class Form {
    kThread,
    // A child that shares the memory, for a program that must never see a second thread.
    kProcess,
  };

  constexpr BareThread() = default;
  ~BareThread();
  BareThread(const BareThread&) = delete;
  BareThread& operator=(const BareThread&) = delete;

  // False if the OS refuses.
  bool start(Form form, int (*body)(void*), void* argument);
  int id() const { return id_; }
  bool isStarted() const { return id_ != 0; }
  bool isRunning() const { return running_ != 0; }
  // Waits until no trace of it is left. A process is killed first.
  void join();
  // For the child of a fork, which has none of its parent's threads or children.
  void disown() { running_ = id_ = 0; }

 private:
  Form form_ = Form::kThread;
  int id_ = 0;
  void* stack_ = nullptr;
  // The kernel clears this word when the thread ends.
  std::atomic<uint32_t> running_{0};
};

}  // namespace forkmark::libgc
