#pragma once

#include "libgc/state.h"

namespace forkmark::libgc {

// Under stress, checks what a clone or a remark has concluded. It is a second and plain marker,
// which runs in the program's own process while the world is stopped. So it relies on no fork,
// copied root, recorded edge, write watch or second thread.
class Verifier final : FieldVisitor {
 public:
  // Traces from the gathered roots. `withWeak` adds what only finalizable objects and the targets
  // of links lead to, which a cycle with no remark must keep too.
  Verifier(const State& state, bool withWeak);

  // Ends the program if the marks or the chores would free or finalize a live object.
  void check(std::span<const Chore> chores = {}) const;

 private:
  void field(Address word) override;
  void root(Address word) override;
  std::vector<bool>::reference isReached(Address object);
  void reach(Address object);
  void trace();

  const Heap& heap_;
  // A bit for each granule, in each space.
  std::array<std::vector<bool>, 2> isReached_;
  std::vector<Address> reached_;
  size_t tracedCount_ = 0;
  // The objects that the program can reach with no link and no finalizer, in order.
  std::vector<Address> strong_;
};

}  // namespace forkmark::libgc
