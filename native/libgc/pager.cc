#include "libgc/pager.h"

#include <sys/prctl.h>

#include <csignal>

#include "freeze/huge_pages.h"
#include "os/child.h"
#include "os/raw_syscall.h"
#include "os/threads.h"

namespace forkmark::libgc {

// A chunk that was given back in part is left alone, since this would make all of it resident.
void Pager::start(const Pages& pages, BareThread::Form form) {
  end();
  ranges_.clear();
  const auto isResident = [](const Pages::Chunk& chunk) {
    return chunk.dirtyPages >= Pages::kChunkPages / 8 * 7;
  };
  for (const Extent& offsets : pages.chunksWhere(Pages::kScanned, isResident))
    ranges_.push_back(pages.bytesAt(offsets));
  form_ = form;
  stop_ = false;
  hasLetGoOfDescriptors_ = 0;
  const auto body = [](void* pager) { return static_cast<Pager*>(pager)->run(); };
  if (ranges_.empty() || !thread_.start(form, body, this)) return;
  if (form == BareThread::Form::kProcess) os::child_detail::awaitLettingGo(hasLetGoOfDescriptors_);
}

void Pager::end() {
  askToEnd();
  thread_.join();
}

// The program runs meanwhile, on the same thread-local storage, so nothing here may set errno.
int Pager::run() {
  if (form_ == BareThread::Form::kProcess) {
    os::rawSyscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    os::child_detail::letGoOfDescriptors(hasLetGoOfDescriptors_);
  }
  os::becomeBackground("forkmark-pager");
  for (const os::Bytes range : ranges_) freeze::unprotectPages(range, stop_, os::takeWriteFaults);
  for (const os::Bytes range : ranges_) freeze::rejoinHugePages(range, stop_);
  return 0;
}

}  // namespace forkmark::libgc
