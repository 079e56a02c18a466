#include "libgc/state.h"

#include "libgc/variables.h"

namespace forkmark::libgc {

Findings State::findingsOf(const Marker& marker) const {
  return {marker.liveBytes(), marker.scannedBytes(), roots.gathered().bytes, 0, 0, 0, 0};
}

bool State::scansDeadObjects() const {
  return heap.kinds.any([](const Kind& kind) { return kind.alwaysScanned; });
}

void State::noteUnrootedOpaque() {
  if (finalizers.count() == 0 && !scansDeadObjects()) return;
  heap.forEachOpaque([this](Address object) {
    if (heap.isUnreached(object)) unrootedOpaque_.push_back(object);
  });
}

std::vector<Address> State::takeKeptOpaque() {
  std::erase_if(unrootedOpaque_, [this](Address object) { return heap.isDead(object); });
  return std::exchange(unrootedOpaque_, {});
}

void State::markForFinalizers(Marker& marker) {
  if (heap.kinds.anyOpaque()) finalizers.visitDataOfLive(heap, marker);
  unrootedOpaque_.clear();
  noteUnrootedOpaque();
  finalizers.visitRoots(marker);
  if (!scansDeadObjects()) return;
  heap.forEachObject([](const Kind& kind) { return kind.alwaysScanned; },
                     [&](Address object) {
                       if (!heap.isUnreached(object)) return;
                       marker.visitFieldsOf(object, false);
                       marker.finish();
                     });
}

Findings State::condemn(Marker& marker, std::vector<Address>& ready) {
  size_t cleared = links.clearDead(heap);
  // What is still reached has been revived, unless it is being kept for a finalizer even now.
  const bool isFinalizing =
      finalizers.anyReady() || std::ranges::any_of(threads.all(), [](const Thread& thread) {
        return thread.runningFinalizers > 0;
      });
  std::erase_if(finalizedOpaque,
                [&](Address object) { return !isFinalizing || heap.isDead(object); });
  ready = finalizers.findReady(heap, marker);
  std::ranges::copy(takeKeptOpaque(), std::back_inserter(finalizedOpaque));
  std::ranges::sort(finalizedOpaque);
  finalizedOpaque.erase(std::unique(finalizedOpaque.begin(), finalizedOpaque.end()),
                        finalizedOpaque.end());
  cleared += longLinks.clearDead(heap);
  Findings findings = findingsOf(marker);
  findings.deadLinks = cleared;
  findings.readyFinalizers = ready.size();
  return findings;
}

void State::bury(const std::vector<Address>& ready) {
  for (const Address object : ready) finalizers.enqueue(object);
  finalizers.shrink();
  links.dropDangling(heap);
  longLinks.dropDangling(heap);
}

void State::listKeptOpaque(std::vector<Chore>& chores) {
  for (const Address object : takeKeptOpaque()) chores.push_back({Chore::kNoteKeptOpaque, object});
}

Findings State::concludeAlone(Marker& marker, std::vector<Chore>& chores) {
  const auto countDeadFinalizers = [this] {
    size_t count = 0;
    finalizers.forEach(
        [&](Address object, Address /*data*/) { count += heap.isDead(object) ? 1 : 0; });
    return count;
  };
  std::vector<Address> targets;
  for (const Links* table : {&links, &longLinks}) {
    table->forEach([&](Address /*link*/, Address target) {
      if (heap.isDead(target)) targets.push_back(target);
    });
  }
  const size_t bytesBefore = marker.liveBytes();
  const size_t finalizersBefore = targets.empty() ? 0 : countDeadFinalizers();
  for (const Address target : targets) {
    marker.root(target);
    marker.finish();
  }
  const size_t linkedBytes = marker.liveBytes() - bytesBefore;
  const size_t linkedFinalizers = targets.empty() ? 0 : finalizersBefore - countDeadFinalizers();

  const std::vector<Address> ready = finalizers.findReady(heap, marker);
  // Boehm clears dead links before it queues a finalizer, and a clone cannot clear them.
  if (targets.empty()) {
    for (const Address object : ready) chores.push_back({Chore::kFinalize, object});
  }
  if (targets.empty() || scansDeadObjects()) listKeptOpaque(chores);
  for (const Links* table : {&links, &longLinks}) {
    table->forEach([&](Address link, Address /*target*/) {
      if (heap.isDead(link))
        chores.push_back({table == &links ? Chore::kDropLink : Chore::kDropLongLink, link});
    });
  }
  Findings findings = findingsOf(marker);
  findings.deadLinks = targets.size();
  findings.readyFinalizers = ready.size();
  findings.linkedBytes = linkedBytes;
  findings.linkedFinalizers = linkedFinalizers;
  return findings;
}

Findings State::listSuspects(const Marker& marker, std::vector<Chore>& chores) {
  Findings findings = findingsOf(marker);
  finalizers.forEach([&](Address object, Address /*data*/) {
    if (heap.isDead(object)) chores.push_back({Chore::kSuspectFinalizer, object});
  });
  findings.readyFinalizers = chores.size();
  listKeptOpaque(chores);
  for (const Links* table : {&links, &longLinks}) {
    table->forEach([&](Address link, Address target) {
      findings.deadLinks += heap.isDead(target) ? 1 : 0;
      if (heap.isDead(target) || heap.isDead(link))
        chores.push_back({table == &links ? Chore::kSuspectLink : Chore::kSuspectLongLink, link});
    });
  }
  return findings;
}

// A link is looked at again before it is dropped: if its holder had been freed, the slot may have a
// new object by now, with a link of its own.
void State::perform(const Chore& chore) {
  switch (chore.kind) {
    case Chore::kFinalize:
      if (queuesForClone) finalizers.enqueue(chore.address);
      break;
    case Chore::kDropLink:
    case Chore::kDropLongLink:
      if (heap.isDead(chore.address))
        (chore.kind == Chore::kDropLink ? links : longLinks).remove(chore.address);
      break;
    case Chore::kNoteKeptOpaque:
      if (!marksAreFinal) {
        unrootedOpaque_.push_back(chore.address);
      } else if (queuesForClone || scansDeadObjects()) {
        finalizedOpaque.push_back(chore.address);
      }
      break;
    case Chore::kSuspectFinalizer:
      return finalizers.suspects.add(chore.address);
    case Chore::kSuspectLink:
      return links.suspects.add(chore.address);
    case Chore::kSuspectLongLink:
      return longLinks.suspects.add(chore.address);
    case Chore::kDistrustRoots:
      for (const Extent& range : roots.gathered().ranges) {
        if (range.begin == chore.address) roots.distrust(range);
      }
  }
}

bool State::finalizersAreWatched() const {
  return settings.watchesFinalizers || GC_finalize_on_demand != 0 ||
         settings.onFinalizerQueued != nullptr;
}

bool State::mayReadMarks() const {
  settings.needsMarksInPlace = "The program reads or sets mark bits.";
  return marksAreFinal;
}

}  // namespace forkmark::libgc
