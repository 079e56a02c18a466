#include "libgc/recorded_edges.h"

namespace forkmark::libgc {

std::vector<Address> sortedOpaque(const Heap& heap, const std::vector<Address>& objects) {
  std::vector<Address> opaque;
  std::ranges::copy_if(objects, std::back_inserter(opaque),
                       [&heap](Address object) { return heap.kindOf(object).isOpaque; });
  std::ranges::sort(opaque);
  return opaque;
}

RecordedEdges::RecordedEdges(const Heap& heap, std::vector<Address> finalized,
                             const std::vector<Address>& setAside)
    : heap_(heap) {
  if (!heap.kinds.anyOpaque()) return;
  std::ranges::sort(finalized);
  const std::vector<Address> unused = sortedOpaque(heap, setAside);
  heap.forEachOpaque([&](Address object) {
    if (std::ranges::binary_search(finalized, object)) return;
    records_.push_back({object, edges_.size()});
    if (!std::ranges::binary_search(unused, object)) visitFields(heap, object);
  });
}

void RecordedEdges::root(Address word) {
  if (heap_.pages.contains(word)) edges_.push_back(word);
}

std::optional<std::span<const Address>> RecordedEdges::of(Address object) const {
  const auto record = std::ranges::lower_bound(records_, object, {}, &Record::object);
  if (record == records_.end() || record->object != object) return std::nullopt;
  const size_t end = record + 1 == records_.end() ? edges_.size() : record[1].firstEdge;
  return std::span(edges_).subspan(record->firstEdge, end - record->firstEdge);
}

}  // namespace forkmark::libgc
