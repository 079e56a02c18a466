#pragma once

#include "libgc/pager.h"
#include "libgc/state.h"

namespace forkmark::libgc {

// The two pagers, and when they may run. One restores the heap after a clone, and the *populator*
// touches the reserves of a growing heap.
class Pagers {
 public:
  explicit Pagers(State& state) : state_(state) {}

  void restoreHeap();
  bool shouldGrowReserves() const { return state_.heap.pages.wantsReserve() && !isPopulating(); }
  void growReserves();
  bool isPopulating() const { return populator_.isBusy(); }

  void reapIfDone() { restorer_.reapIfDone(), populator_.reapIfDone(); }
  void askToEnd() { restorer_.askToEnd(), populator_.askToEnd(); }
  void end() { restorer_.end(), populator_.end(); }
  // For the child of a fork.
  void disown() { restorer_.disown(), populator_.disown(); }

 private:
  bool mayStart() const;
  BareThread::Form form() const;

  State& state_;
  Pager restorer_;
  Pager populator_;
};

}  // namespace forkmark::libgc
