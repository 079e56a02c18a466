#include "libgc/pager.h"

#include <sys/prctl.h>

#include <csignal>

#include "freeze/huge_pages.h"
#include "os/child.h"
#include "os/raw_syscall.h"
#include "os/threads.h"

namespace forkmark::libgc {

// A chunk that was given back in part is left alone, since this would make all of it resident.
void Pager::restore(const Pages& pages, BareThread::Form form) {
  const auto isResident = [](const Pages::Chunk& chunk) {
    return chunk.dirtyPages >= Pages::kChunkPages / 8 * 7;
  };
  std::vector<os::Bytes> ranges;
  for (const Extent& offsets : pages.chunksWhere(Pages::kScanned, isResident))
    ranges.push_back(pages.bytesAt(offsets));
  start(std::move(ranges), form, true);
}

void Pager::populate(std::vector<os::Bytes> chunks, BareThread::Form form) {
  start(std::move(chunks), form, false);
}

void Pager::start(std::vector<os::Bytes> ranges, BareThread::Form form, bool rejoins) {
  end();
  ranges_ = std::move(ranges);
  form_ = form;
  rejoins_ = rejoins;
  stop_ = false;
  isPlaced_ = 0;
  hasLetGoOfDescriptors_ = 0;
  const auto body = [](void* pager) { return static_cast<Pager*>(pager)->run(); };
  if (ranges_.empty() || !thread_.start(form, body, this)) return;
  if (form == BareThread::Form::kProcess) os::child_detail::awaitLettingGo(hasLetGoOfDescriptors_);
  os::keepOffCore(os::currentCore(), thread_.id(), 1);
  isPlaced_ = 1;
  os::wakeWord(isPlaced_);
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
  while (isPlaced_ == 0) os::waitOnWord(isPlaced_, 0, 100'000'000);
  for (const os::Bytes range : ranges_) freeze::unprotectPages(range, stop_, os::takeWriteFaults);
  if (!rejoins_) return 0;
  for (const os::Bytes range : ranges_) freeze::rejoinHugePages(range, stop_);
  return 0;
}

}  // namespace forkmark::libgc
