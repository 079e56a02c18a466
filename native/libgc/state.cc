#include "libgc/state.h"

namespace forkmark::libgc {
namespace {

using DeadLinks = std::vector<std::pair<Address, Address>>;

// Returns the bytes that this adds to the live ones.
size_t keepTargets(const DeadLinks& links, Marker& marker) {
  const size_t bytesBefore = marker.liveBytes();
  for (const auto& [link, target] : links) {
    marker.visitRoot(target);
    marker.finish();
  }
  return marker.liveBytes() - bytesBefore;
}

void addStale(const Links& links, const Heap& heap, Chore::Kind drop, Chore::Kind purge,
              std::vector<Chore>& chores) {
  std::vector<Address> dangling;
  std::vector<Address> gone;
  links.findStale(heap, dangling, gone);
  for (const Address link : dangling) chores.push_back({drop, link});
  for (const Address link : gone) chores.push_back({purge, link});
}

}  // namespace

Findings State::mark(Marking marking, void (*tick)(), std::vector<Chore>& chores) {
  const Pages& pages = heap.pages;
  Marker marker(heap, pages.unreached(), tick);
  Findings findings{};
  marker.markFrom(roots.gathered());
  finalizers.visitRoots(marker);

  DeadLinks dead;
  DeadLinks longDead;
  if (marking == Marking::kInPlace) {
    links.clearDead(heap);
  } else {
    // No pass clears a long link, so what one keeps must stay out of the limbo.
    longDead = longLinks.findDead(heap);
    findings.longLinks.bytes = keepTargets(longDead, marker);
    dead = links.findDead(heap);
    const bool makesLimbo = marking == Marking::kBeforeLinkPass && !dead.empty();
    if (makesLimbo)
      marker.forEachWord([&](size_t at) { pages.limbo()[at] = pages.unreached()[at]; });
    findings.shortLinks.bytes = keepTargets(dead, marker);
    if (makesLimbo)
      marker.forEachWord([&](size_t at) { pages.limbo()[at] &= ~pages.unreached()[at]; });
  }
  for (const Address object : finalizers.findReady(heap, marker))
    chores.push_back({Chore::kFinalize, object});
  if (marking == Marking::kInPlace) longLinks.clearDead(heap);
  addStale(links, heap, Chore::kDropLink, Chore::kPurgeLink, chores);
  addStale(longLinks, heap, Chore::kDropLongLink, Chore::kPurgeLongLink, chores);

  for (const auto& [link, target] : longDead) findings.longLinks.links += heap.isDead(link) ? 0 : 1;
  for (const auto& [link, target] : dead) {
    if (heap.isDead(link)) continue;
    findings.shortLinks.links++;
    if (marking == Marking::kBeforeLinkPass) chores.push_back({Chore::kSuspectLink, link});
  }
  findings.liveBytes = marker.liveBytes();
  findings.scannedBytes = marker.scannedBytes();
  findings.rootBytes = roots.gathered().bytes();
  return findings;
}

void State::perform(const Chore& chore) {
  if (chore.kind == Chore::kFinalize) return finalizers.enqueue(chore.address);
  if (chore.kind == Chore::kSuspectLink) return links.suspects.add(chore.address);
  Links& table = chore.kind >= Chore::kDropLongLink ? longLinks : links;
  if (chore.kind == Chore::kDropLink || chore.kind == Chore::kDropLongLink)
    table.remove(chore.address);
  table.purge(chore.address);
}

}  // namespace forkmark::libgc
