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
  struct Overdue {
    size_t links;
    size_t bytes;
  } shortLinks, longLinks;
};

// A change to a table that a mark calls for, and that must come before the sweep.
struct Chore {
  enum Kind : Address {
    kFinalize,
    kSuspectLink,
    kDropLink,
    kPurgeLink,
    kDropLongLink,
    kPurgeLongLink
  };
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

  // The kernel zeroes it in the child of any fork, even one that runs no atfork handlers.
  os::Mapping forkPage{os::pageBytes()};
  volatile int* const isSettledIn = forkPage.as<int>();

  enum class Marking { kInPlace, kInClone, kBeforeLinkPass };

  // From the gathered roots. In place it also clears links, so the world must still be stopped.
  Findings mark(Marking marking, void (*tick)(), std::vector<Chore>& chores);
  size_t mostChores() const { return finalizers.count() + links.count() + longLinks.count(); }
  void perform(const Chore& chore);
  std::array<Notes*, 3> notes() {
    return {&links.suspects, &longLinks.suspects, &finalizers.newData};
  }
};

}  // namespace forkmark::libgc
