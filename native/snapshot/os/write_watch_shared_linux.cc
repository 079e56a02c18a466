// A range can have one userfaultfd, and a page one protection bit. So the process has one of the
// first for all watches, and whoever sets the second tells every watch of that page beforehand.
#include <sys/resource.h>

#include <atomic>
#include <mutex>
#include <vector>

#include "freeze/userfault_watch.h"
#include "snapshot/os/unshared_pages.h"
#include "snapshot/os/write_watch_shared.h"

namespace forkmark::os {
namespace {

Bytes overlap(Bytes a, Bytes b) {
  std::byte* const start = std::max(a.data(), b.data());
  std::byte* const end = std::min(a.data() + a.size(), b.data() + b.size());
  return start < end ? Bytes(start, end) : Bytes{};
}

// Given runs inside a range, in order, visits what lies between them.
class Gaps {
 public:
  Gaps(Bytes range, WriteWatch::Visit visit) : rest_(range), visit_(std::move(visit)) {}

  void skip(Bytes run) {
    if (run.data() > rest_.data()) visit_({rest_.data(), run.data()});
    rest_ = {run.data() + run.size(), rest_.data() + rest_.size()};
  }
  void finish() {
    if (!rest_.empty()) visit_(rest_);
  }

 private:
  Bytes rest_;
  WriteWatch::Visit visit_;
};

enum class PageState : uint8_t {
  kClear,
  kSuspect,
  kProtectedAgain,  // Suspect until it is found unchanged.
};

// One watch's state for each of its pages.
class Suspicions {
 public:
  explicit Suspicions(Bytes pages) : pages_(pages), flags_(pages.size() / pageBytes()) {}

  Bytes pages() const { return pages_; }
  void set(Bytes pages, PageState state) { std::ranges::fill(flagsOf(pages), state); }
  void replace(Bytes pages, PageState from, PageState to) {
    std::ranges::replace(flagsOf(pages), from, to);
  }
  size_t count(Bytes pages, PageState state) { return std::ranges::count(flagsOf(pages), state); }

  void forEachClearRun(Bytes pages, const WriteWatch::Visit& visit) {
    const std::span<PageState> flags = flagsOf(pages);
    const auto isClear = [](PageState state) { return state == PageState::kClear; };
    for (auto from = flags.begin();
         (from = std::find_if(from, flags.end(), isClear)) != flags.end();) {
      const auto to = std::find_if_not(from, flags.end(), isClear);
      visit(pages_.subspan((&*from - flags_.data()) * pageBytes(), (to - from) * pageBytes()));
      from = to;
    }
  }

 private:
  std::span<PageState> flagsOf(Bytes pages) {
    const Bytes own = overlap(pages, pages_);
    if (own.empty()) return {};
    return std::span(flags_).subspan((own.data() - pages_.data()) / pageBytes(),
                                     own.size() / pageBytes());
  }

  Bytes pages_;
  std::vector<PageState> flags_;
};

// What the watches of one process share. Hold `lock` for every call.
class Watches {
 public:
  // Never destroyed. A clone that runs code makes its own, since these descriptors and this lock
  // are its parent's.
  static Watches& ofThisProcess() {
    static std::atomic<Watches*> current{nullptr};
    Watches* known = current;
    if (known != nullptr && known->isThisProcess()) return *known;
    auto fresh = std::make_unique<Watches>();
    return current.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
  }

  bool isThisProcess() const { return getpid() == pid_; }

  bool add(Suspicions& watch) {
    if (all_.empty() && kernel_.open() != nullptr) return false;
    all_.push_back(&watch);
    if (!kernel_.registerRange(watch.pages())) return false;
    protect(watch.pages());
    watch.set(watch.pages(), PageState::kClear);
    return true;
  }

  // No range is unregistered: it may have been freed, and its addresses given to another
  // userfaultfd. Closing unregisters just what is still ours. Until then a page costs at most one
  // more fault.
  void remove(Suspicions& watch) {
    std::erase(all_, &watch);
    if (all_.empty()) kernel_ = {};
  }

  // Asks for the pages that are intact and visits the rest, because the kernel does not count as
  // written a page whose page table was dropped with it.
  void forEachUnprotectedRun(Bytes pages, const WriteWatch::Visit& visit) {
    using Kernel = UserfaultWatch;
    constexpr Kernel::Query kIntact{.inverted = Kernel::kWritten,
                                    .anyOf = Kernel::kPresent | Kernel::kSwapped};
    Gaps gaps(pages, visit);
    // The usual cause of a failure is that part of the range has been mapped anew.
    if (!kernel_.scan(pages, kIntact, [&](Bytes run) { gaps.skip(run); }))
      kernel_.registerRange(pages);
    gaps.finish();
  }

  // A page that the kernel refuses to protect stays suspect.
  void protect(Bytes pages) {
    forEachUnprotectedRun(pages, [this](Bytes run) {
      for (Suspicions* watch : all_) watch->set(run, PageState::kSuspect);
      kernel_.protect(run);
    });
  }

  std::mutex lock;

 private:
  const pid_t pid_ = getpid();
  std::vector<Suspicions*> all_;
  UserfaultWatch kernel_;
};

class RangeWatch final : public SharedWatch {
 public:
  explicit RangeWatch(Bytes pages) : own_(pages) {}
  RangeWatch(const RangeWatch&) = delete;
  RangeWatch& operator=(const RangeWatch&) = delete;

  ~RangeWatch() override {
    if (!watches_.isThisProcess()) return;
    const std::lock_guard guard(watches_.lock);
    watches_.remove(own_);
  }

  bool begin() {
    const std::lock_guard guard(watches_.lock);
    return watches_.add(own_);
  }

  void suspects(Bytes range, const WriteWatch::Visit& visit) override {
    Gaps gaps(range, visit);
    if (const Bytes pages = watched(range); !pages.empty()) {
      const std::lock_guard guard(watches_.lock);
      watches_.forEachUnprotectedRun(pages,
                                     [this](Bytes run) { own_.set(run, PageState::kSuspect); });
      own_.forEachClearRun(pages, [&](Bytes run) { gaps.skip(run); });
    }
    gaps.finish();
  }

  void suspectPinned(Bytes range, int clonePid) override {
    forEachUnsharedRun(clonePid, watched(range), [this](Bytes run) {
      const std::lock_guard guard(watches_.lock);
      own_.set(run, PageState::kSuspect);
    });
  }

  void noteUnchanged(Bytes range) override {
    const Bytes pages = watched(range);
    if (pages.empty()) return;
    const std::lock_guard guard(watches_.lock);
    own_.replace(pages, PageState::kProtectedAgain, PageState::kClear);
    needlessPages_ += own_.count(pages, PageState::kSuspect);
  }

  // A fork and its exit take about half as long as comparing all of the process's pages would.
  bool shouldProtectAgain() const override {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return needlessPages_ * pageBytes() > static_cast<size_t>(usage.ru_maxrss) * 1024 / 2;
  }

  void protectAgain(Bytes range) override {
    needlessPages_ = 0;
    const Bytes pages = watched(range);
    if (pages.empty()) return;
    const std::lock_guard guard(watches_.lock);
    watches_.protect(pages);
    own_.replace(pages, PageState::kSuspect, PageState::kProtectedAgain);
  }

 private:
  Bytes watched(Bytes range) const {
    return watches_.isThisProcess() ? overlap(wholePages(range), own_.pages()) : Bytes{};
  }

  Watches& watches_ = Watches::ofThisProcess();
  Suspicions own_;
  // Suspect pages that were found unchanged since the last protection, counted each time.
  size_t needlessPages_ = 0;
};

}  // namespace

std::unique_ptr<SharedWatch> watchShared(Bytes range) {
  auto watch = std::make_unique<RangeWatch>(wholePages(range));
  if (!watch->begin()) return nullptr;
  return watch;
}

}  // namespace forkmark::os
