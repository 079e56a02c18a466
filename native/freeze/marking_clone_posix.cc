#include <csignal>
#include <cstring>

#include "freeze/marking_clone.h"
#include "os/threads.h"

namespace forkmark::freeze {

// Both sides move the clone off the mutator's core: the parent may come too late for the threads
// that the clone starts, and the clone too late to spare the mutator a time slice.
MarkingClone::MarkingClone(Plan plan) : plan_(std::move(plan)) {
  const int mutatorCore = os::currentCore();
  const auto run = [&] {
    os::keepOffCore(mutatorCore, 0, plan_.threadCount);
    os::becomeBackground("forkmark-clone");
    return plan_.mark();
  };
  process_.emplace(plan_.options, run, forkError_);
  if (forkError_ == 0) os::keepOffCore(mutatorCore, process_->pid(), plan_.threadCount);
}

std::optional<Failure> MarkingClone::failure() {
  if (forkError_ != 0) {
    return Failure{"ERR_CAPTURE_FAILED",
                   std::string("The capture failed: ") + std::strerror(forkError_) + "."};
  }
  const std::string name = "The marker (process " + std::to_string(process_->pid()) + ") ";
  if (process_->ended()) return Failure{"ERR_MARKER_DIED", name + process_->fate() + "."};
  if (!watchdog_.expired(plan_.heartbeat)) return std::nullopt;
  return Failure{"ERR_MARKER_STALLED", name + "made no progress for 3 s and was killed."};
}

bool MarkingClone::ended() {
  if (watchdog_.expired(plan_.heartbeat)) abandon();
  return process_->ended();
}

// After setuid the OS refuses SIGKILL. It still allows SIGCONT, which a stopped clone needs.
void MarkingClone::abandon() {
  if (process_->ended()) return;
  plan_.askToStop();
  if (!process_->kill()) kill(process_->pid(), SIGCONT);
  process_->wait();
}

}  // namespace forkmark::freeze
