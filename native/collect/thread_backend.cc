#include "collect/thread_backend.h"

namespace forkmark::collect {

void ThreadBackend::startMarker(std::function<mark::Trouble()> marker, uint32_t threads) {
  trouble_ = mark::Trouble::kNone;
  thread_.post([this, marker = std::move(marker)] { trouble_ = marker(); },
               os::BackgroundThread::kNoTag, threads);
}

void ThreadBackend::startMarker(const mark::Job& job, const void* image) {
  startMarker([job, image] { return mark::markMapped(job, image, mark::Place::kThread); },
              job.threadCount);
}

std::optional<Failure> ThreadBackend::failure() {
  switch (trouble_.load()) {
    case mark::Trouble::kReadFailed:
      return Failure{"ERR_READ_FAILED", "The marker could not read the frozen image."};
    case mark::Trouble::kInjected:
      return Failure{"ERR_MARKER_DIED", "The marker's thread ended before it had finished."};
    case mark::Trouble::kNone:
      break;
  }
  return std::nullopt;
}

void ThreadBackend::abandon() {
  stop();
  thread_.waitUntilIdle();
}

Release ThreadBackend::release(uint64_t /*budgetNs*/, bool /*hurry*/) {
  return thread_.idle() ? Release::kDone : Release::kWaiting;
}

}  // namespace forkmark::collect
