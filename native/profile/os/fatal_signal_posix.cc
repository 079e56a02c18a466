#include "profile/os/fatal_signal.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <system_error>
#include <thread>

namespace forkmark::os {
namespace {

std::atomic<int> arrived{0};
std::array<int, 2> wakeUp{};
// Node's own handlers are among these: they restore the terminal before the process dies.
std::array<struct sigaction, NSIG> displaced{};

void onSignal(int number) {
  int none = 0;
  if (!arrived.compare_exchange_strong(none, number)) return;
  const int savedErrno = errno;
  [[maybe_unused]] const ssize_t written = write(wakeUp[1], "", 1);
  errno = savedErrno;
}

void awaitSignal(void (*lastAct)()) {
  char byte = 0;
  while (read(wakeUp[0], &byte, 1) < 0 && errno == EINTR) continue;
  const int number = arrived;
  if (number == 0) return;
  lastAct();
  sigaction(number, &displaced.at(number), nullptr);
  (void)raise(number);
  // The first process of a container outlives the default action.
  _exit(128 + number);
}

void startWaiting(void (*lastAct)()) {
  if (pipe(wakeUp.data()) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  for (const int end : wakeUp) fcntl(end, F_SETFD, FD_CLOEXEC);
  std::thread(awaitSignal, lastAct).detach();
}

}  // namespace

void delayFatalSignal(int number, void (*lastAct)()) {
  static std::once_flag started;
  std::call_once(started, startWaiting, lastAct);
  struct sigaction current {};
  sigaction(number, nullptr, &current);
  if (current.sa_handler == onSignal || current.sa_handler == SIG_IGN) return;
  displaced.at(number) = current;
  struct sigaction action {};
  action.sa_handler = onSignal;
  action.sa_flags = SA_RESTART;
  sigaction(number, &action, nullptr);
}

// The program's handler has replaced ours.
void leaveSignalToProgram(int /*number*/) {}

bool dyingOfSignal() { return arrived != 0; }

}  // namespace forkmark::os
