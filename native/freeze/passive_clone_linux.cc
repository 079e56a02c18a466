#include <sys/uio.h>
#include <unistd.h>

#include "freeze/passive_clone.h"
#include "os/child.h"
#include "os/faults.h"
#include "os/inheritance.h"
#include "os/posix_error.h"

namespace forkmark::os {
namespace {

int sleepForEver() {
  while (true) pause();
}

class ForkedClone final : public PassiveClone {
 public:
  int pid() const override { return child_.pid(); }

  void read(const std::byte* source, Bytes into) override {
    throwIfInjected("process_vm_readv");
    const iovec here{into.data(), into.size()};
    const iovec there{const_cast<std::byte*>(source), into.size()};
    const ssize_t got = process_vm_readv(child_.pid(), &here, 1, &there, 1, 0);
    if (got != std::ssize(into)) throwErrno("process_vm_readv", got < 0 ? errno : EFAULT);
  }

 private:
  Child child_{{}, sleepForEver};
};

}  // namespace

bool offersPassiveClones() { return testSetting("FORKMARK_TEST_PSS") != nullptr; }

void requirePassiveClones() {}

std::unique_ptr<PassiveClone> capturePassiveClone(std::span<const Bytes> ranges) {
  const std::lock_guard guard(forkLock());
  const ForkLoan loan(ranges);
  loan.require();
  return std::make_unique<ForkedClone>();
}

}  // namespace forkmark::os
