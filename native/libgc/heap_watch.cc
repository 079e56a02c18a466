#include "libgc/heap_watch.h"

#include "os/pagemap.h"
#include "freeze/write_watch_kernel.h"

namespace forkmark::libgc {
namespace {

namespace userfault = os::userfault;

// A program may count on getting the lowest numbers. Past 63 the kernel's table would have to grow,
// which stalls a program with threads.
os::Descriptor outOfTheWay(const os::Descriptor& descriptor) {
  constexpr int kLowest = 48;
  return os::Descriptor(fcntl(descriptor.get(), F_DUPFD_CLOEXEC, kLowest));
}

void ignore(const Extent& /*offsets*/) {}

}  // namespace

bool HeapWatch::open() {
  faults_ = outOfTheWay(userfault::create());
  pagemap_ = outOfTheWay(os::openPagemap());
  if (pagemap_ && userfault::shakeHands(faults_, 0)) return true;
  faults_ = {};
  pagemap_ = {};
  return false;
}

// A page beyond the present extent is not protected, and so will count as written.
bool HeapWatch::start() {
  if (!faults_ && !open()) return false;
  if (userfault::enrol(faults_, space()) && take(pages_.extentOf(Pages::kScanned), true, ignore))
    return true;
  stop();
  return false;
}

bool HeapWatch::take(const Extent& offsets, bool watchAgain, const Visit& visit) const {
  const userfault::Query query{.flags = watchAgain ? userfault::kProtectMatching : 0,
                               .required = userfault::kWritten};
  return userfault::scan(pagemap_, pages_.bytesAt(offsets), query, [&](os::Bytes run) {
    const size_t begin = addressOf(run.data()) - pages_.base();
    visit({begin, begin + run.size()});
  });
}

// The program may have closed the descriptors, and opened files of its own in their place.
void HeapWatch::stop() {
  const bool answers = take({0, os::pageBytes()}, false, ignore);
  if (!userfault::withdraw(faults_, space()) || !answers) disown();
}

void HeapWatch::disown() {
  faults_.release();
  pagemap_.release();
}

}  // namespace forkmark::libgc
