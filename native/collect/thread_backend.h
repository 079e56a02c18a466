#pragma once

#include <atomic>
#include <functional>

#include "collect/backend.h"
#include "mark/marker.h"

namespace forkmark::collect {

// The part that back ends share when their marker is a thread of this process. One whose image is a
// member must call abandon() in its destructor.
class ThreadBackend : public Backend {
 public:
  using Backend::Backend;
  ~ThreadBackend() override { ThreadBackend::abandon(); }

  std::optional<Failure> failure() override;
  void abandon() override;
  // Returns kDone once the marker has ended.
  Release release(uint64_t budgetNs, bool hurry) override;

 protected:
  void startMarker(std::function<mark::Trouble()> marker, uint32_t threads = 1);
  void startMarker(const mark::Job& job, const void* image);

 private:
  std::atomic<mark::Trouble> trouble_{mark::Trouble::kNone};
  os::BackgroundThread thread_{"forkmark-mark"};
};

}  // namespace forkmark::collect
