#pragma once

#include <deque>
#include <optional>

#include "libgc/marker.h"
#include "libgc/suspects.h"

namespace forkmark::libgc {

struct Finalizer {
  // Says which other finalizable objects must wait for this one.
  enum class Order : uint8_t {
    kAllItReaches,
    // As above, but a pointer to the object itself does not make it wait.
    kIgnoringSelf,
    kNone,
    // As the first, and the object itself also waits while one without order reaches it.
    kLast,
  };

  void (*run)(void* object, void* data);
  void* data;
  Order order;
  // GC_gc_no when it was registered. What an earlier capture found does not apply to it.
  uint32_t registeredInCycle = 0;
};

// A mark finds the objects that are ready to be finalized, wherever it runs. The program's own
// threads run their finalizers. All calls are under the Lock.
class Finalizers {
 public:
  struct Ready {
    Address object;
    Finalizer finalizer;
  };

  Suspects suspects;

  size_t count() const { return registered_.count(); }
  size_t everAdded() const { return everAdded_; }
  size_t everQueued() const { return everQueued_; }
  // Returns the object's finalizer until now. One with no function to run only removes that.
  Finalizer replace(Address object, Finalizer finalizer);

  // Calls `visit` with each object that has a finalizer, and that finalizer's data.
  template <class Visit>
  void forEach(const Visit& visit) const {
    registered_.forEach([&](const auto& entry) { visit(entry.key, addressOf(entry.value.data)); });
  }
  const std::deque<Ready>& queue() const { return ready_; }

  // A step of a remark: marks some data, and acquits live objects. False if none was left.
  bool siftSuspects(const Heap& heap, Marker& marker);
  // Marks the data of each finalizer whose object is reached.
  void visitDataOfLive(const Heap& heap, Marker& marker) const;
  // Marks the data of the suspects, and all that is in the queue.
  void visitRoots(Marker& marker);
  // After the mark: finds the suspects that are ready, and marks all that a finalizer may read.
  std::vector<Address> findReady(const Heap& heap, Marker& marker);

  // Queues an object that the latest collection found ready.
  void enqueue(Address object);
  void enqueueAll();
  // Needs no Lock, so that an allocation can ask cheaply.
  bool anyReady() const { return anyReady_; }
  std::optional<Ready> takeReady();
  void shrink() { registered_.shrink(); }

 private:
  void push(Address object, const Finalizer& finalizer);

  AddressTable<Finalizer> registered_;
  std::deque<Ready> ready_;
  std::atomic<bool> anyReady_{false};
  size_t everAdded_ = 0;
  size_t everQueued_ = 0;
};

}  // namespace forkmark::libgc
