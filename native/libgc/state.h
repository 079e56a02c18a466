#pragma once

#include "libgc/finalizers.h"
#include "libgc/links.h"

namespace forkmark::libgc {

// What a mark found, besides the bitmap.
struct Findings {
  size_t liveBytes;
  size_t scannedBytes;
  size_t rootBytes;
  // In a clone: the links that a mark in place would have cleared, and what they alone keep alive.
  size_t overdueLinks;
  size_t linkedBytes;
};

// A change to a table that a mark calls for, and that must come before the sweep.
struct Chore {
  enum Kind : Address { kFinalize, kDropLink, kDropLongLink };
  Kind kind;
  Address address;
};

// All that a cycle works on.
struct State {
  Heap heap;
  Threads threads;
  Roots roots;
  Finalizers finalizers;
  Links links;
  // Cleared only once no finalizer can revive their targets.
  Links longLinks;

  // From the gathered roots. In place it also clears links, so the world must still be stopped.
  Findings mark(bool inClone, void (*tick)(), std::vector<Chore>& chores);
  size_t mostChores() const { return finalizers.count() + links.count() + longLinks.count(); }
  void perform(const Chore& chore);
};

}  // namespace forkmark::libgc
