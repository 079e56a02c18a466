#pragma once

#include "libgc/finalizers.h"
#include "libgc/links.h"

namespace forkmark::libgc {

// What a mark found, besides the bitmap.
struct Findings {
  size_t liveBytes;
  size_t scannedBytes;
  size_t rootBytes;
  // The links whose targets are dead.
  size_t deadLinks;
  size_t readyFinalizers;
  // In a cycle that cannot clear those links: the bytes and the finalizers that only they keep.
  size_t linkedBytes;
  size_t linkedFinalizers;
};

// A change to a table that a clone calls for, and that must come before the remark or the sweep.
struct Chore {
  enum Kind : Address {
    kFinalize,
    kDropLink,
    kDropLongLink,
    kNoteKeptOpaque,
    kSuspectFinalizer,
    kSuspectLink,
    kSuspectLongLink,
    // The address is that of a range of roots which the fork did not freeze.
    kDistrustRoots,
  };
  Kind kind;
  Address address;
};

// All that a cycle works on.
struct State {
  Heap heap;
  Threads threads;
  Roots roots{heap.pages};
  Finalizers finalizers;
  Links links;
  // These are cleared only once no finalizer can revive their targets.
  Links longLinks;
  // The objects of opaque kinds that the last mark kept only for finalizers or disclaim procedures,
  // which may since have freed what their mark procedures read.
  std::vector<Address> finalizedOpaque;
  // Whether the sweep will go by the bitmap as it is, or as a mark in place is making it.
  bool marksAreFinal = false;
  // Whether what the clone has found ready is queued, decided once for all its chores. A watched
  // finalizer must wait for a remark, and its object is kept in any case.
  bool queuesForClone = false;
  // No clone or pager starts once this is set.
  bool isExiting = false;

  // The kernel zeroes this page in the child of any fork, even one that runs no atfork handlers.
  os::Mapping forkPage{os::pageBytes()};
  volatile int* const isSettledIn = forkPage.as<int>();

  // Follows a marker that has traced all that the roots lead to. It marks the finalizers' data and
  // queue, and the fields of dead objects that a disclaim procedure will read.
  void markForFinalizers(Marker& marker);
  // A remark calls this in its place, since the clone has done the rest.
  void noteUnrootedOpaque();

  // Each of the next three comes after that.
  //
  // With the world stopped: clears the links to what is dead, and finds what is `ready` to be
  // finalized. `bury` must follow before the Lock is released.
  Findings condemn(Marker& marker, std::vector<Address>& ready);
  // In a clone: keeps the targets of links. If no link is dead, it lists the finalizers that
  // are ready.
  Findings concludeAlone(Marker& marker, std::vector<Chore>& chores);
  // In a clone: lists all that a remark must decide.
  Findings listSuspects(const Marker& marker, std::vector<Chore>& chores);

  // Queues the finalizers, and forgets the links that lie in dead objects.
  void bury(const std::vector<Address>& ready);
  size_t mostChores() const { return finalizers.count() + links.count() + longLinks.count(); }
  void perform(const Chore& chore);
  std::array<Suspects*, 3> suspects() {
    return {&links.suspects, &longLinks.suspects, &finalizers.suspects};
  }

  // Whether a finalizer may be found ready only while the world is stopped.
  bool finalizersAreWatched() const;
  // For a program that reads or sets marks. From now on every mark is in place, and one that is
  // under way elsewhere starts again. False if the bitmap means nothing at present.
  bool mayReadMarks() const;

 private:
  bool scansDeadObjects() const;
  std::vector<Address> takeKeptOpaque();
  void listKeptOpaque(std::vector<Chore>& chores);
  Findings findingsOf(const Marker& marker) const;

  // The objects of opaque kinds to which the roots did not lead, in the mark that is under way.
  std::vector<Address> unrootedOpaque_;
};

}  // namespace forkmark::libgc
