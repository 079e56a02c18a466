// Marks the live heap on a thread. The mutator's write barrier logs every ref that it overwrites.
#include "collect/registry.h"
#include "collect/thread_backend.h"

namespace forkmark::collect {
namespace {

class BarrierBackend final : public ThreadBackend {
 public:
  using ThreadBackend::ThreadBackend;

  void capture(const mark::Job& job, const FrozenRanges& /*ranges*/) override {
    startMarker(job, memory().arena().data());
  }
};

const Registration<BarrierBackend> kBarrier("barrier");

}  // namespace
}  // namespace forkmark::collect
