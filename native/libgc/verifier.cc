#include "libgc/verifier.h"

#include <charconv>

#include "libgc/variables.h"

namespace forkmark::libgc {
namespace {

[[noreturn]] void failFor(Address object, const char* fate) {
  std::array<char, 17> digits{};
  std::to_chars(digits.data(), &digits.back(), object, 16);
  fail("verification failed: the live object at 0x", digits.data(), fate);
}

}  // namespace

Verifier::Verifier(const State& state, bool withWeak) : heap_(state.heap) {
  for (const auto space : {Pages::kScanned, Pages::kPointerFree})
    isReached_[space].resize(heap_.pages.extentOf(space).bytes() / kGranuleBytes);
  const RootSet& roots = state.roots.gathered();
  for (const Address object : roots.setAside) reach(object);
  tracedCount_ = reached_.size();
  for (const Address word : roots.words) root(word);
  for (const Extent& range : roots.ranges) {
    for (Address at = range.begin; at < range.end; at += kWordBytes) root(wordAt(at));
  }
  heap_.forEachObject([](const Kind& kind) { return kind.uncollectable; },
                      [this](Address object) { reach(object); });
  heap_.forEachObject([](const Kind& kind) { return kind.alwaysScanned; },
                      [this](Address object) {
                        if (!isReached(object)) visitFields(heap_, object);
                      });
  state.finalizers.forEach([this](Address /*object*/, Address data) { root(data); });
  for (const auto& [object, finalizer] : state.finalizers.queue()) {
    root(object);
    root(addressOf(finalizer.data));
  }
  trace();
  if (!withWeak) return;
  if (state.finalizers.count() > 0) {
    strong_ = reached_;
    std::ranges::sort(strong_);
  }
  state.finalizers.forEach([this](Address object, Address /*data*/) { root(object); });
  for (const Links* links : {&state.links, &state.longLinks})
    links->forEach([this](Address /*link*/, Address target) { root(target); });
  trace();
}

void Verifier::root(Address word) {
  const Address object = heap_.baseOf(word);
  if (object != 0 && heap_.isAllocated(object)) reach(object);
}

void Verifier::field(Address word) {
  const size_t offset = word - heap_.baseOf(word);
  if (GC_all_interior_pointers != 0 || (offset < kPageBytes && heap_.kinds.isDisplacement[offset]))
    root(word);
}

std::vector<bool>::reference Verifier::isReached(Address object) {
  const size_t offset = object - heap_.pages.base();
  const size_t spaceBytes = heap_.pages.spaceBytes();
  return isReached_[offset / spaceBytes][offset % spaceBytes / kGranuleBytes];
}

void Verifier::reach(Address object) {
  auto bit = isReached(object);
  if (bit) return;
  bit = true;
  reached_.push_back(object);
}

void Verifier::trace() {
  while (tracedCount_ < reached_.size()) visitFields(heap_, reached_[tracedCount_++]);
}

void Verifier::check(std::span<const Chore> chores) const {
  for (const Address object : reached_) {
    if (heap_.isUnreached(object)) failFor(object, " was left unmarked");
  }
  for (const auto& [kind, object] : chores) {
    if (kind == Chore::kFinalize && std::ranges::binary_search(strong_, object))
      failFor(object, " was about to be finalized");
  }
}

}  // namespace forkmark::libgc
