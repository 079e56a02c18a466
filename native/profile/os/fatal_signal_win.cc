#include <windows.h>

#include <atomic>
#include <csignal>
#include <cstdint>

#include "profile/os/fatal_signal.h"

namespace forkmark::os {
namespace {

constexpr int kHangUp = 1;  // libuv's number for the closing of the console

std::atomic<uint32_t> delayedBits{0};
std::atomic<bool> arrived{false};
std::atomic<void (*)()> chosenAct{nullptr};

// Windows calls this on a new thread, before libuv's handler and the default one.
BOOL WINAPI onConsoleEvent(DWORD event) {
  const int number = event == CTRL_C_EVENT       ? SIGINT
                     : event == CTRL_BREAK_EVENT ? SIGBREAK
                                                 : kHangUp;
  if ((delayedBits >> number & 1) == 0) return FALSE;
  if (arrived.exchange(true)) return TRUE;
  chosenAct.load()();
  ExitProcess(STATUS_CONTROL_C_EXIT);
}

}  // namespace

void delayFatalSignal(int number, void (*lastAct)()) {
  if (chosenAct.exchange(lastAct) == nullptr) SetConsoleCtrlHandler(onConsoleEvent, TRUE);
  delayedBits |= 1U << number;
}

void leaveSignalToProgram(int number) { delayedBits &= ~(1U << number); }

bool dyingOfSignal() { return arrived; }

}  // namespace forkmark::os
