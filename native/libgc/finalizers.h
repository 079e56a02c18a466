#pragma once

#include <deque>
#include <optional>
#include <unordered_map>

#include "libgc/marker.h"
#include "libgc/notes.h"

namespace forkmark::libgc {

struct Finalizer {
  // Which finalizable objects must wait for this one's.
  enum class Order : uint8_t {
    kAllItReaches,
    kIgnoringSelf,  // the same, but a pointer to itself is no cycle
    kNone,
    kLast,  // none; and it waits itself while one that is ready reaches it
  };

  void (*run)(void* object, void* data);
  void* data;
  Order order;
};

// A mark finds the objects that are ready, wherever it runs. The program's own threads run them.
// All calls are under the Lock.
class Finalizers {
 public:
  struct Ready {
    Address object;
    Finalizer finalizer;
  };

  // For a LinkPass: the data of those registered since the capture.
  Notes newData;

  size_t count() const { return registered_.size(); }
  size_t everAdded() const { return everAdded_; }
  // Returns the one before. Without a function to run, it only removes that.
  Finalizer replace(Address object, const Finalizer& finalizer);

  void visitRoots(Marker& marker) const;
  // After the mark: finds what is ready, and marks all that any finalizer may still read.
  std::vector<Address> findReady(const Heap& heap, Marker& marker) const;

  void enqueue(Address object);
  void enqueueAll();
  // None counts as ready while they are held.
  void hold(bool held) { isHeld_ = held; }
  bool anyReady() const { return !ready_.empty() && !isHeld_; }
  std::optional<Ready> takeReady();

 private:
  std::unordered_map<Address, Finalizer> registered_;
  std::deque<Ready> ready_;
  size_t everAdded_ = 0;
  bool isHeld_ = false;
};

}  // namespace forkmark::libgc
