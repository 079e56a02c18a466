#include "libgc/pagers.h"

#include "libgc/call_hooks.h"
#include "libgc/cores.h"
#include "libgc/host.h"
#include "libgc/variables.h"

namespace forkmark::libgc {

void Pagers::restoreHeap() {
  if (!mayStart()) return;
  hookCallsOfNewFiles();
  restorer_.restore(state_.heap.pages, form());
}

// Where no pager may run, the heap grows only as the program needs it.
void Pagers::growReserves() {
  Pages& pages = state_.heap.pages;
  if (settings.forks && settings.maxBytes == SIZE_MAX && usableCores() > 1 && mayStart()) {
    hookCallsOfNewFiles();
    populator_.populate(pages.growReserves(), form());
  }
  pages.forgoReserves();
}

bool Pagers::mayStart() const {
  return !settings.stress && !state_.isExiting && thisThread != nullptr &&
         settings.needsMarksInPlace == nullptr && host::whyNoChildren() == nullptr;
}

BareThread::Form Pagers::form() const {
  const bool seesThreads = settings.expectsThreads || state_.threads.all().size() > 1;
  return seesThreads ? BareThread::Form::kThread : BareThread::Form::kProcess;
}

}  // namespace forkmark::libgc
