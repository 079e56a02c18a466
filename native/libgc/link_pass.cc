#include "libgc/link_pass.h"

#include "os/clock.h"

namespace forkmark::libgc {
namespace {

constexpr uint64_t kStepNs = 1'000'000;
// Each of these takes a few tenths of a step at most.
constexpr size_t kPieceBytes = kMiB;
constexpr size_t kPieceObjects = 4096;
constexpr size_t kPieceNotes = 1024;
// Little enough to leave for the pause.
constexpr size_t kFewBytes = kMiB;

// A program may count on getting the lowest descriptors. Past 63 the kernel's table would have to
// grow, which stalls a program with threads.
constexpr int kLowestFd = 48;
constexpr os::UserfaultWatch::Query kWatchAgain{os::UserfaultWatch::kProtectMatching};

void ignore(os::Bytes /*run*/) {}

}  // namespace

os::Bytes LinkPass::watchedSpace() const {
  return state_.heap.pages.bytesAt({0, state_.heap.pages.reservedBytes() / 2});
}

// The program may have closed the descriptors, and opened files of its own in their place.
void LinkPass::stopWatch() {
  const bool answers = watch_.scan(watchedSpace().first(os::pageBytes()), {}, ignore);
  if (!watch_.unregisterRange(watchedSpace()) || !answers) watch_.disown();
}

// A page beyond the present extent is not protected, and so will count as written.
bool LinkPass::arm() {
  const Pages& pages = state_.heap.pages;
  if (!watch_.isOpen() && watch_.open(0, kLowestFd) != nullptr) return false;
  if (!watch_.registerRange(watchedSpace()) ||
      !watch_.scan(pages.bytesAt(pages.extentOf(Pages::kScanned)), kWatchAgain, ignore)) {
    stopWatch();
    return false;
  }
  isArmed_ = true;
  for (Notes* notes : state_.notes()) notes->start();
  // One could hand the program an object that points into the limbo, through no written page.
  state_.finalizers.hold(true);
  unseen_ = {};
  writtenBytes_ = 0;
  return true;
}

void LinkPass::disarm() {
  if (!isArmed_) return;
  stopWatch();
  isArmed_ = false;
  for (Notes* notes : state_.notes()) notes->stop();
  state_.finalizers.hold(false);
  marker_.reset();
  doomed_ = std::vector<Links::Entry*>();
}

void LinkPass::disown() {
  watch_.disown();
  disarm();
}

LinkPass::Progress LinkPass::step() {
  const Pages& pages = state_.heap.pages;
  if (!marker_) {
    marker_.emplace(state_.heap, pages.limbo(), [] {});
    unseen_ = pages.extentOf(Pages::kScanned);
    writtenBytesBefore_ = SIZE_MAX;
  }
  marker_->setWorldStopped(false);
  for (const uint64_t endNs = os::monotonicNs() + kStepNs; os::monotonicNs() < endNs;) {
    if (!marker_->finishSome(kPieceObjects)) continue;
    if (unseen_.bytes() > 0) {
      const Extent piece{unseen_.begin, unseen_.begin + kPieceBytes};
      unseen_.begin = piece.end;
      if (!rescanWritten(piece, true)) return Progress::kFailed;
    } else if (!std::ranges::all_of(state_.notes(), &Notes::isWhole)) {
      return Progress::kFailed;
    } else if (hasNotes()) {
      takeNotes(kPieceNotes);
    } else if (!marker_->rescanPutOff() && endRound()) {
      return Progress::kReady;
    }
  }
  return Progress::kGoingOn;
}

// True if another round would gain little.
bool LinkPass::endRound() {
  const size_t bytes = std::exchange(writtenBytes_, 0);
  unseen_ = state_.heap.pages.extentOf(Pages::kScanned);
  const size_t before = std::exchange(writtenBytesBefore_, bytes);
  return bytes <= kFewBytes || bytes > before / 4 * 3;
}

bool LinkPass::clearLinks() {
  marker_->setWorldStopped(true);
  if (!std::ranges::all_of(state_.notes(), &Notes::isWhole) ||
      !rescanWritten(state_.heap.pages.extentOf(Pages::kScanned), false)) {
    return false;
  }
  marker_->rescanPutOff();
  marker_->rescanUnwatched();
  takeNotes(SIZE_MAX);
  marker_->visitRoots(state_.roots.gathered());
  marker_->finish();
  for (Links::Entry* entry : doomed_) {
    if (state_.heap.isInLimbo(entry->second)) Links::clear(*entry);
  }
  return true;
}

bool LinkPass::rescanWritten(const Extent& offsets, bool watchAgain) {
  const Pages& pages = state_.heap.pages;
  const auto query = watchAgain ? kWatchAgain : os::UserfaultWatch::Query{};
  return watch_.scan(pages.bytesAt(offsets), query, [&](os::Bytes run) {
    const size_t begin = addressOf(run.data()) - pages.base();
    marker_->rescan({begin, begin + run.size()});
    writtenBytes_ += run.size();
  });
}

bool LinkPass::hasNotes() const { return !std::ranges::all_of(state_.notes(), &Notes::isEmpty); }

void LinkPass::takeNotes(size_t most) {
  const auto take = [most](Notes& notes, const auto& use) {
    for (size_t i = 0; i < most && !notes.isEmpty(); i++) use(notes.take());
  };
  take(state_.finalizers.newData, [this](Address data) { marker_->visitRoot(data); });
  take(state_.longLinks.suspects, [this](Address link) {
    if (const Links::Entry* entry = state_.longLinks.find(link)) marker_->visitRoot(entry->second);
  });
  take(state_.links.suspects, [this](Address link) {
    Links::Entry* const entry = state_.links.find(link);
    if (entry == nullptr || !state_.heap.isInLimbo(entry->second)) return;
    doomed_.push_back(entry);
    // The first write to a page after a fork is slow, and should not fall in the pause.
    os::populate({pointerTo<std::byte>(link), kWordBytes});
  });
}

}  // namespace forkmark::libgc
