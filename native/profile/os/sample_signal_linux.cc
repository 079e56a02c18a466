#include "profile/os/sample_signal.h"

#include <pthread.h>
#include <sys/resource.h>
#include <ucontext.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>
#include <stdexcept>

namespace forkmark::os {
namespace {

struct Listening {
  SampleListener* listener;
  long sleeps;
};

// A key, because the handler's first use of a shared library's thread_local could allocate.
pthread_key_t listeningKey;
std::atomic<void (*)(int, siginfo_t*, void*)> v8Handler;

long sleepsSoFar() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

#ifdef __x86_64__
// `syscall` leaves its return address in RCX. A call that will restart is two bytes back.
bool mayBeInSystemCall(const ucontext_t& context) {
  const auto& registers = context.uc_mcontext.gregs;
  return registers[REG_RCX] == registers[REG_RIP] || registers[REG_RCX] == registers[REG_RIP] + 2;
}
#else
bool mayBeInSystemCall(const ucontext_t& /*context*/) { return true; }
#endif

void onSample(int number, siginfo_t* info, void* context) {
  const int savedErrno = errno;
  if (auto* listening = static_cast<Listening*>(pthread_getspecific(listeningKey))) {
    // A system call that has not slept since the last sample is working, like any other code.
    const long sleeps = sleepsSoFar();
    const bool slept = sleeps != listening->sleeps;
    listening->sleeps = sleeps;
    listening->listener->sampled(slept && mayBeInSystemCall(*static_cast<ucontext_t*>(context)));
  }
  v8Handler.load()(number, info, context);
  errno = savedErrno;
}

// V8 installs its handler anew whenever the first of the process's profilers starts.
void wrapV8Handler() {
  static std::mutex lock;
  const std::lock_guard guard(lock);
  struct sigaction action {};
  sigaction(SIGPROF, nullptr, &action);
  if (action.sa_sigaction == onSample) return;
  if ((action.sa_flags & SA_SIGINFO) == 0) throw std::runtime_error("V8 is not sampling");
  v8Handler = action.sa_sigaction;
  action.sa_sigaction = onSample;
  sigaction(SIGPROF, &action, nullptr);
}

}  // namespace

bool hasSampleSignal() {
  static const bool hasKey = pthread_key_create(&listeningKey, nullptr) == 0;
  // Some sandboxes count no context switches, and there every sleeper would seem to run.
  static const bool countsSleeps = [] {
    const timespec moment{0, 100'000};
    for (int attempt = 0; attempt < 5 && sleepsSoFar() == 0; attempt++) nanosleep(&moment, nullptr);
    return sleepsSoFar() > 0;
  }();
  return hasKey && countsSleeps;
}

void listenToSamples(SampleListener* listener) {
  if (!hasSampleSignal()) throw std::runtime_error("this kernel does not count context switches");
  pthread_setspecific(listeningKey, nullptr);
  if (listener == nullptr) return;
  wrapV8Handler();
  thread_local Listening listening;
  listening = {listener, sleepsSoFar()};
  pthread_setspecific(listeningKey, &listening);
}

}  // namespace forkmark::os
