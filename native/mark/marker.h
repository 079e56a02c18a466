// The one marker. It marks from the roots, the weak maps and the mutator's log, and writes a
// completion record each time it runs out of work. It keeps the image until the mutator tells it to
// stop, since only the mutator knows that nothing more will be logged.
#pragma once

#include <exception>
#include <optional>
#include <span>
#include <thread>

#include "mark/direct_image.h"
#include "mark/tracer.h"
#include "mark/work_pool.h"
#include "os/memory.h"
#include "profile/marker_probe.h"
#include "test_hooks.h"

namespace forkmark::mark {

enum class Place {
  kMutator,  // stop-the-world: ends at the first completion record
  kThread,
  kClone,  // async-signal-safe calls only
};

// Why the marker gave up, or kNone.
enum class Trouble { kNone, kReadFailed, kInjected };

template <class Image, bool kParallel>
class Marker {
 public:
  // `orphaned` lets a clone notice that its parent has gone.
  Marker(const Job& job, Image& image, Place place, bool (*orphaned)())
      : job_(job), image_(image), place_(place), orphaned_(orphaned), pool_(job.threadCount) {}

  Trouble run() {
    Report& report = job_.channel->report;
    report.pid = os::processId();
    report.startNs = os::monotonicNs();
    startHelpers();
    account(0, image_, [this](Worker& tracer) { lead(tracer); });
    pool_.close();
    joinHelpers();
    report.threadCount = nextIndex_;
    return trouble_;
  }

 private:
  using Worker = Tracer<Image, kParallel>;

  // Objects scanned between looks at the outside world: some tens of microseconds.
  static constexpr size_t kTickObjects = 4096;

  // A stop-the-world mark is profiled by the mutator, whose thread it is on.
  struct Probe {
    explicit Probe(Place place) {
      if (place != Place::kMutator) probe.emplace();
    }
    void tick() {
      if (probe) probe->tick();
    }
    std::optional<profile::MarkerProbe> probe;
  };

  Word& control(uint32_t index) const { return job_.channel->control[index]; }

  template <class Work>
  void account(uint32_t index, Image& image, const Work& work) {
    const uint64_t startCpuNs = os::threadCpuNs();
    Worklist& worklist = job_.worklists[index];
    // A mark in steps may have been dropped half way.
    worklist.clear();
    if constexpr (kParallel) {
      Courier courier(job_, inboxes_, index);
      Worker tracer(job_, image, worklist, courier, locks_);
      work(tracer);
    } else {
      Worker tracer(job_, image, worklist);
      work(tracer);
    }
    const size_t bytes = worklist.bytes();
    worklist.clear();
    job_.channel->report.threads[index] = {os::threadId(), os::threadCpuNs() - startCpuNs, bytes};
  }

  void lead(Worker& tracer) {
    std::array<WordSpan, 2> roots = job_.roots;
    while (markEverything(tracer, roots)) {
      job_.channel->report.endNs = os::monotonicNs();
      control(Control::DoneLog) = logTail_;
      control(Control::DoneCycle) = job_.cycle;
      if (place_ == Place::kMutator) return;
      control(Control::DoneCount)++;
      os::wakeWord(control(Control::DoneCount));
      if (!awaitLog()) return;
      pool_.becomeBusy();
    }
  }

  // True once the roots, and the log up to logTail_, are traced by all threads.
  bool markEverything(Worker& tracer, std::array<WordSpan, 2>& roots) {
    Probe probe(place_);
    while (true) {
      do {
        if (!carryOn()) return false;
        probe.tick();
        if (kParallel && !waiting_) pool_.offer(tracer);
      } while (takeLog(tracer) || tracer.scan(kTickObjects) || takeRoots(tracer, roots) ||
               takeValues(tracer));
      pool_.becomeIdle();
      auto outcome = WorkPool::Outcome::kNothingYet;
      while (outcome == WorkPool::Outcome::kNothingYet) {
        outcome = pool_.take(tracer, false);
        if (!carryOn()) return false;
      }
      if (outcome != WorkPool::Outcome::kAllIdle) continue;
      if (waiting_ || pairs_.count == 0) return true;
      // Weak maps come last, when most keys are marked, and this thread goes on alone.
      tracer.wakeInto(waiting_.emplace(job_.waiting, pairs_.count / 2));
      pool_.becomeBusy();
    }
  }

  // Takes on the values of weak maps whose keys are marked.
  bool takeValues(Worker& tracer) {
    constexpr size_t kMost = 256;
    if (!waiting_) return false;
    if (!waiting_->anyAwake()) return takePairs(tracer, *waiting_);
    for (size_t i = 0; i < kMost && waiting_->anyAwake(); i++) {
      const Word value{waiting_->takeAwake()};
      tracer.visit(&value, 1);
    }
    return true;
  }

  bool takePairs(const Worker& tracer, WaitingValues& waiting) {
    const size_t count = std::min<size_t>(pairs_.count, Layout::BlockWords);
    if (count == 0) return false;
    const Word* words = image_.roots(pairs_.first);
    for (size_t at = 0; at < count; at += 2) {
      const uint32_t key = words[at].load(kRelaxed);
      if (key != 0) waiting.add(key, words[at + 1].load(kRelaxed), tracer.isLive(key));
    }
    pairs_ = {pairs_.first + count, pairs_.count - count};
    return true;
  }

  bool takeRoots(Worker& tracer, std::array<WordSpan, 2>& roots) {
    WordSpan& span = roots[0].count > 0 ? roots[0] : roots[1];
    const size_t count = std::min<size_t>(span.count, Layout::BlockWords);
    if (count == 0) return false;
    tracer.visit(image_.roots(span.first), count);
    span = {span.first + count, span.count - count};
    return true;
  }

  bool takeLog(Worker& tracer) {
    const uint32_t pending = control(Control::LogHead).load(std::memory_order_acquire) - logTail_;
    if (pending == 0) return false;
    const uint32_t slot = logTail_ % Layout::LogSlots;
    const uint32_t count = std::min({pending, Layout::LogSlots - slot, Layout::BlockWords});
    tracer.visit(&job_.channel->log[slot], count);
    logTail_ += count;
    control(Control::LogTail).store(logTail_, std::memory_order_release);
    return true;
  }

  bool awaitLog() {
    while (true) {
      const uint32_t seen = control(Control::Doorbell);
      if (!carryOn() || abandoned()) return false;
      if (control(Control::LogHead) != logTail_) return true;
      os::waitOnWord(control(Control::Doorbell), seen, 100'000'000);
    }
  }

  bool abandoned() const { return orphaned_ != nullptr && orphaned_(); }

  bool carryOn() {
    control(Control::Heartbeat).store(++ticks_, kRelaxed);
    if (image_.failed()) trouble_ = Trouble::kReadFailed;
    if (place_ != Place::kMutator && test_hooks::endsMark(*job_.channel, ticks_, orphaned_))
      trouble_ = Trouble::kInjected;
    if (ticks_ % 1024 == 0 && abandoned()) return false;
    return trouble_ == Trouble::kNone && control(Control::Stop) == 0;
  }

  static int help(void* marker) {
    if constexpr (kParallel) {
      auto& self = *static_cast<Marker*>(marker);
      os::becomeBackground("forkmark-mark");
      Image image = self.image_;
      self.account(self.nextIndex_++, image, [&self](Worker& tracer) { self.follow(tracer); });
      self.helpersLeft_--;
    }
    return 0;
  }

  void follow(Worker& tracer) {
    while (!pool_.closed()) {
      if (pool_.take(tracer, true) != WorkPool::Outcome::kTaken) continue;
      Probe probe(place_);
      while (tracer.scan(kTickObjects)) {
        if (pool_.closed()) return;
        probe.tick();
        pool_.offer(tracer);
      }
      pool_.becomeIdle();
    }
  }

  // If a helper cannot be started, the mark goes on without it.
  void startHelpers() {
    for (uint32_t index = 1; kParallel && index < job_.threadCount; index++) {
      helpersLeft_++;
      if (!startHelper(index)) helpersLeft_--;
    }
  }

  bool startHelper(uint32_t index) {
    if (place_ == Place::kClone) return os::startCloneThread(help, this);
    try {
      helpers_[index] = std::thread(help, this);
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  void joinHelpers() {
    for (std::thread& helper : helpers_) {
      if (helper.joinable()) helper.join();
    }
    while (helpersLeft_ > 0) os::sleepNs(20'000);
  }

  Inboxes inboxes_;
  SharedMarkBits::Locks locks_;
  const Job& job_;
  Image& image_;
  const Place place_;
  bool (*const orphaned_)();
  WorkPool pool_;
  WordSpan pairs_ = job_.pairs;
  std::optional<WaitingValues> waiting_;
  std::array<std::thread, Layout::MaxMarkThreads> helpers_;
  Word nextIndex_{1};
  Word helpersLeft_{0};
  uint32_t logTail_ = 0;
  uint32_t ticks_ = 0;
  Trouble trouble_ = Trouble::kNone;
};

// Marks on the calling thread alone.
template <class Image>
Trouble markAlone(Job job, Image& image, Place place, bool (*orphaned)() = nullptr) {
  job.threadCount = 1;
  return Marker<Image, false>(job, image, place, orphaned).run();
}

// Marks an image that is mapped at `base`, on as many threads as the job asks for.
Trouble markMapped(const Job& job, const void* base, Place place, bool (*orphaned)() = nullptr);

// One step of a mark that the mutator does itself. It traces from `refs`, a block's worth at most,
// and from what the last step left in the first worklist. Objects that are marked already are
// passed over. True if the time was up before the work.
bool markStep(const Job& job, const void* base, std::span<const Word> refs, uint64_t budgetNs);

}  // namespace forkmark::mark
