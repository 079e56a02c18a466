// Runs the marker against a mutator with a write barrier, for ThreadSanitizer. The mutator does in
// C++ what src/collect/mark-log.ts does in TypeScript, which the sanitizer cannot see.
#include <cstdio>
#include <random>
#include <vector>

#include "collect/registry.h"
#include "mark/kernels.h"
#include "os/clock.h"

namespace {

using namespace forkmark;
using mark::kRelaxed;
using mark::Word;

constexpr uint32_t kChunks = 2;
constexpr uint32_t kFirst = Layout::BlockGranules;
constexpr uint32_t kEnd = kChunks * Layout::ChunkBlocks * Layout::BlockGranules;
constexpr uint32_t kRefsPerObject = 2;
// Each object has one more field, which holds garbage that is no ref.
constexpr uint32_t kFieldsPerObject = kRefsPerObject + 1;
constexpr uint32_t kRoots = 8;
// The marker goes as it likes, overflows its stack, or goes by block throughout.
constexpr std::array<mark::Thresholds, 3> kThresholds{
    {{}, {.mostDepth = 8}, {.scatter = 0, .manyRefs = 0}}};

template <class T>
T* viewOf(os::Bytes bytes) {
  return reinterpret_cast<T*>(bytes.data());
}

class Mutator {
 public:
  explicit Mutator(uint32_t threads)
      : backend_(collect::createBackend("barrier", {kChunks, 1, threads})), random_(threads) {
    for (uint32_t block = 1; block < kChunks * Layout::ChunkBlocks; block++) {
      viewOf<mark::ScanEntry>(memory_.scan())[block] = kFieldsPerObject;
    }
  }

  // The number of objects whose mark differs from their being reachable at the capture.
  size_t runCycle(uint32_t cycle) {
    scramble();
    const std::vector<bool> reachable = trace();
    const collect::UsedSizes used{{kChunks}, 0, kRoots, 0, 0};
    head_ = 0;
    mark::Job job = memory_.beginJob(cycle, used);
    job.thresholds = kThresholds[cycle % kThresholds.size()];
    // The sanitizer sees the loads of the portable kernels alone.
    if (cycle % 2 == 1) job.kernels = &mark::kPortableKernels;
    backend_->capture(job, memory_.frozenRanges(used));
    for (uint32_t ref = root(0); control(Control::DoneCycle) != cycle;) {
      ref = moveOneRef(ref != 0 ? ref : root(random_() % kRoots).load(kRelaxed));
      if (ref == 0) ref = anyOf(reachable);
    }
    while (control(Control::DoneLog) != head_) {
      backend_->ring();
      backend_->awaitCompletion(cycle, 1'000'000);
    }
    backend_->stop();
    // As the sweeper does, before the marker's threads have ended.
    size_t wrong = 0;
    for (uint32_t ref = kFirst; ref < kEnd; ref++) wrong += isMarked(ref) != reachable[ref] ? 1 : 0;
    for (uint32_t word = 0; word < kEnd / 32; word++) viewOf<uint32_t>(memory_.marks())[word] = 0;
    while (backend_->release(0, false) != collect::Release::kDone) os::sleepNs(100'000);
    return wrong;
  }

 private:
  Word& control(uint32_t index) { return memory_.channel().control[index]; }
  Word& field(uint32_t ref, size_t index) {
    return viewOf<Word>(memory_.arena())[(size_t{ref} << Layout::WordShift) + index];
  }
  Word& root(size_t index) { return field(kEnd, index); }
  bool isMarked(uint32_t ref) {
    return (viewOf<Word>(memory_.marks())[ref / 32].load(kRelaxed) >> ref % 32 & 1) != 0;
  }
  uint32_t anyObject() { return kFirst + random_() % (kEnd - kFirst); }
  uint32_t anyOf(const std::vector<bool>& set) {
    uint32_t ref = 0;
    while (!set[ref]) ref = anyObject();
    return ref;
  }

  void scramble() {
    for (uint32_t ref = kFirst; ref < kEnd; ref++) {
      for (uint32_t i = 0; i < kRefsPerObject; i++) field(ref, i).store(anyObject(), kRelaxed);
      field(ref, kRefsPerObject).store(kEnd + 2 * random_() % (UINT32_MAX - kEnd), kRelaxed);
    }
    for (uint32_t i = 0; i < kRoots; i++) root(i).store(anyObject(), kRelaxed);
  }

  std::vector<bool> trace() {
    std::vector<bool> seen(kEnd);
    std::vector<uint32_t> stack;
    for (uint32_t i = 0; i < kRoots; i++) stack.push_back(root(i));
    while (!stack.empty()) {
      const uint32_t ref = stack.back();
      stack.pop_back();
      if (seen[ref]) continue;
      seen[ref] = true;
      for (uint32_t i = 0; i < kRefsPerObject; i++) stack.push_back(field(ref, i));
    }
    return seen;
  }

  // Takes a child from an object into a root, and returns it.
  uint32_t moveOneRef(uint32_t parent) {
    if (parent == 0) return 0;
    const uint32_t child = write(field(parent, random_() % kRefsPerObject), 0);
    write(root(random_() % kRoots), child);
    return child;
  }

  uint32_t write(Word& slot, uint32_t ref) {
    const uint32_t old = slot.load(kRelaxed);
    if (old != 0 && !isMarked(old)) {
      while (head_ - control(Control::LogTail) == Layout::LogSlots) backend_->ring();
      memory_.channel().log[head_++ % Layout::LogSlots].store(old, kRelaxed);
      control(Control::LogHead) = head_;
    }
    slot.store(ref, kRelaxed);
    return old;
  }

  std::unique_ptr<collect::Backend> backend_;
  collect::HeapMemory& memory_ = backend_->memory();
  std::minstd_rand random_;
  uint32_t head_ = 0;
};

}  // namespace

int main() {
  int passed = 0;
  int failed = 0;
  for (const uint32_t threads : {1, 2, 4}) {
    Mutator mutator(threads);
    for (uint32_t cycle = 1; cycle <= 2 * kThresholds.size(); cycle++)
      (mutator.runCycle(cycle) == 0 ? passed : failed)++;
  }
  std::printf("races: %d passed, %d failed\n", passed, failed);
  return failed == 0 ? 0 : 1;
}
