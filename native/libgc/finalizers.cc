#include "libgc/finalizers.h"

#include "libgc/variables.h"

namespace forkmark::libgc {

Finalizer Finalizers::replace(Address object, Finalizer finalizer) {
  auto* const entry = registered_.find(object);
  const Finalizer old = entry != nullptr ? entry->value : Finalizer{};
  if (finalizer.run == nullptr) {
    if (entry != nullptr) registered_.erase(*entry);
    return old;
  }
  finalizer.registeredInCycle = static_cast<uint32_t>(GC_gc_no);
  suspects.add(object);
  if (entry != nullptr) {
    entry->value = finalizer;
  } else if (registered_.insert(object, finalizer)) {
    everAdded_++;
  } else {
    warn("GC Warning: out of memory, so a finalizer was not registered\n");
  }
  return old;
}

bool Finalizers::siftSuspects(const Heap& heap, Marker& marker) {
  return suspects.sift(registered_, [&](const auto& entry) {
    marker.root(addressOf(entry.value.data));
    return heap.isDead(entry.key);
  });
}

// One finalizer's data may reach the object of another, which takes a further pass. Data that the
// last pass leaves out is marked by `visitRoots`.
void Finalizers::visitDataOfLive(const Heap& heap, Marker& marker) const {
  constexpr int kMostPasses = 4;
  for (int pass = 0; pass < kMostPasses; pass++) {
    const size_t bytesBefore = marker.scannedBytes();
    forEach([&](Address object, Address data) {
      if (!heap.pages.contains(data) || heap.isDead(object)) return;
      marker.root(data);
      marker.finish();
    });
    if (marker.scannedBytes() == bytesBefore) return;
  }
}

void Finalizers::visitRoots(Marker& marker) {
  const auto keep = [&marker](Address word) {
    marker.root(word);
    marker.finish();
  };
  suspects.forEach(registered_, [&](const auto& entry) { keep(addressOf(entry.value.data)); });
  for (const auto& [object, finalizer] : ready_) {
    keep(object);
    keep(addressOf(finalizer.data));
  }
}

std::vector<Address> Finalizers::findReady(const Heap& heap, Marker& marker) {
  using Order = Finalizer::Order;
  std::vector<Address> ready;
  std::vector<Address> last;
  suspects.forEach(registered_, [&](const auto& entry) {
    const Order order = entry.value.order;
    if (!heap.isDead(entry.key)) return;
    (order == Order::kLast ? last : ready).push_back(entry.key);
    if (order != Order::kNone) marker.visitFieldsOf(entry.key, order == Order::kIgnoringSelf);
    marker.finish();
  });
  for (std::vector<Address>* objects : {&ready, &last}) {
    std::erase_if(*objects, [&heap](Address object) { return !heap.isDead(object); });
    for (const Address object : *objects) {
      marker.root(object);
      marker.finish();
    }
  }
  ready.insert(ready.end(), last.begin(), last.end());
  return ready;
}

void Finalizers::enqueue(Address object) {
  auto* const entry = registered_.find(object);
  if (entry == nullptr || entry->value.registeredInCycle == static_cast<uint32_t>(GC_gc_no)) return;
  const Finalizer finalizer = entry->value;
  registered_.erase(*entry);
  push(object, finalizer);
}

void Finalizers::enqueueAll() {
  registered_.eraseIf([this](const auto& entry) { return push(entry.key, entry.value), true; });
}

void Finalizers::push(Address object, const Finalizer& finalizer) {
  ready_.push_back({object, finalizer});
  anyReady_ = true;
  everQueued_++;
  if (settings.onFinalizerQueued != nullptr) settings.onFinalizerQueued(pointerTo(object));
}

std::optional<Finalizers::Ready> Finalizers::takeReady() {
  if (ready_.empty()) return std::nullopt;
  const Ready first = ready_.front();
  ready_.pop_front();
  anyReady_ = !ready_.empty();
  return first;
}

}  // namespace forkmark::libgc
