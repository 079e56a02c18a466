#pragma once

#include <optional>
#include <span>

#include "libgc/fields.h"

namespace forkmark::libgc {

// Those of the objects that are of opaque kinds, in the order of their addresses.
std::vector<Address> sortedOpaque(const Heap& heap, const std::vector<Address>& objects);

// What each object of an opaque kind pointed to at the capture.
//
// A mark procedure may write, as Guile's does to clear the dead slots of its stack, and a clone's
// writes are lost. So the procedures run in the pause, and the clone follows what they pushed.
class RecordedEdges final : FieldVisitor {
 public:
  // With the world stopped. It leaves out the `finalized` objects, whose procedures might read what
  // their finalizers have freed. Those that are `setAside` on free lists get no edges, since their
  // links might pass for descriptors.
  RecordedEdges(const Heap& heap, std::vector<Address> finalized,
                const std::vector<Address>& setAside);

  size_t count() const { return records_.size(); }
  // Nothing if the object was left out.
  std::optional<std::span<const Address>> of(Address object) const;

 private:
  struct Record {
    Address object;
    size_t firstEdge;
  };

  void field(Address word) override { root(word); }
  void root(Address word) override;

  const Heap& heap_;
  // In the order of the objects' addresses. A record's edges end where those of the next begin.
  std::vector<Record> records_;
  std::vector<Address> edges_;
};

}  // namespace forkmark::libgc
