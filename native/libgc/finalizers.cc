#include "libgc/finalizers.h"

namespace forkmark::libgc {

Finalizer Finalizers::replace(Address object, const Finalizer& finalizer) {
  const auto node = registered_.extract(object);
  if (finalizer.run != nullptr) registered_.emplace(object, finalizer);
  if (finalizer.run != nullptr && !node) everAdded_++;
  if (finalizer.data != nullptr) newData.add(addressOf(finalizer.data));
  return node ? node.mapped() : Finalizer{};
}

void Finalizers::visitRoots(Marker& marker) const {
  for (const auto& [object, finalizer] : registered_) {
    marker.visitRoot(addressOf(finalizer.data));
    marker.finish();
  }
  for (const auto& [object, finalizer] : ready_) {
    marker.visitRoot(object);
    marker.visitRoot(addressOf(finalizer.data));
    marker.finish();
  }
}

std::vector<Address> Finalizers::findReady(const Heap& heap, Marker& marker) const {
  using Order = Finalizer::Order;
  std::vector<Address> ready;
  std::vector<Address> last;
  for (const auto& [object, finalizer] : registered_) {
    if (!heap.isDead(object)) continue;
    (finalizer.order == Order::kLast ? last : ready).push_back(object);
    if (finalizer.order <= Order::kIgnoringSelf)
      marker.visitFieldsOf(object, finalizer.order == Order::kIgnoringSelf);
    marker.finish();
  }
  const auto keepThoseStillDead = [&](std::vector<Address>& objects) {
    std::erase_if(objects, [&heap](Address object) { return !heap.isDead(object); });
    for (const Address object : objects) {
      marker.visitRoot(object);
      marker.finish();
    }
  };
  keepThoseStillDead(ready);
  keepThoseStillDead(last);
  ready.insert(ready.end(), last.begin(), last.end());
  return ready;
}

void Finalizers::enqueue(Address object) {
  if (const auto node = registered_.extract(object)) ready_.push_back({object, node.mapped()});
}

void Finalizers::enqueueAll() {
  while (!registered_.empty()) enqueue(registered_.begin()->first);
}

std::optional<Finalizers::Ready> Finalizers::takeReady() {
  if (!anyReady()) return std::nullopt;
  const Ready first = ready_.front();
  ready_.pop_front();
  return first;
}

}  // namespace forkmark::libgc
