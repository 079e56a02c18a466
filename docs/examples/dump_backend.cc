// The back end that docs/new-collector.md adds: it copies the heap at every capture.
#include <cstring>
#include <stdexcept>

#include "collect/registry.h"
#include "collect/thread_backend.h"

namespace forkmark::collect {
namespace {

class DumpBackend final : public ThreadBackend {
 public:
  using ThreadBackend::ThreadBackend;
  // The marker must end before its image does.
  ~DumpBackend() override { ThreadBackend::abandon(); }

  void capture(const mark::Job& job, const FrozenRanges& ranges) override {
    const os::Bytes arena = memory().arena();
    image_ = os::Mapping(arena.size());
    copiedBytes_ = 0;
    for (const Range& range : ranges) {
      const os::Bytes copy = range.in(image_.bytes());
      if (!os::commit(copy)) throw std::runtime_error("the OS has no memory for the image");
      std::memcpy(copy.data(), range.in(arena).data(), range.size);
      copiedBytes_ += static_cast<int64_t>(range.size);
    }
    startMarker(job, image_.bytes().data());
  }

  Release release(uint64_t budgetNs, bool hurry) override {
    const Release state = ThreadBackend::release(budgetNs, hurry);
    if (state == Release::kDone) image_ = {};
    return state;
  }

  ImageCost imageCost() override { return {.copiedBytes = copiedBytes_}; }

 private:
  os::Mapping image_;
  int64_t copiedBytes_ = 0;
};

const Registration<DumpBackend> kDump("dump");

}  // namespace
}  // namespace forkmark::collect
