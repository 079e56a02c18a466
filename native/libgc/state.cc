#include "libgc/state.h"

namespace forkmark::libgc {

Findings State::mark(bool inClone, void (*tick)(), std::vector<Chore>& chores) {
  Marker marker(heap, tick);
  Findings findings{};
  marker.markFrom(roots.gathered());
  finalizers.visitRoots(marker);

  std::vector<std::pair<Address, Address>> overdue;
  if (inClone) {
    overdue = links.findDead(heap);
    for (const auto& each : longLinks.findDead(heap)) overdue.push_back(each);
    const size_t strongBytes = marker.liveBytes();
    for (const auto& [link, target] : overdue) {
      marker.visitRoot(target);
      marker.finish();
    }
    findings.linkedBytes = marker.liveBytes() - strongBytes;
  } else {
    links.clearDead(heap);
  }
  for (const Address object : finalizers.findReady(heap, marker))
    chores.push_back({Chore::kFinalize, object});
  if (!inClone) longLinks.clearDead(heap);
  for (const Address link : links.findDangling(heap)) chores.push_back({Chore::kDropLink, link});
  for (const Address link : longLinks.findDangling(heap))
    chores.push_back({Chore::kDropLongLink, link});

  for (const auto& [link, target] : overdue) findings.overdueLinks += heap.isDead(link) ? 0 : 1;
  findings.liveBytes = marker.liveBytes();
  findings.scannedBytes = marker.scannedBytes();
  findings.rootBytes = roots.gathered().bytes();
  return findings;
}

void State::perform(const Chore& chore) {
  if (chore.kind == Chore::kFinalize) return finalizers.enqueue(chore.address);
  (chore.kind == Chore::kDropLink ? links : longLinks).remove(chore.address);
}

}  // namespace forkmark::libgc
