// Sends each ref that must wait to the thread that owns its block. Otherwise every thread would
// read every block of a scattered heap, each for a part of its objects. Ownership is only a hint: a
// ref that its owner cannot take now stays with the sender.
#pragma once

#include "mark/kernels.h"
#include "mark/spin_guard.h"
#include "mark/worklist.h"

namespace forkmark::mark {

// An inbox is open only while its thread has work. So no ref is left in one when all are idle.
struct alignas(128) Inbox {
  std::atomic<bool> locked{false};
  // Both pointers are null while the inbox is closed.
  uint32_t* next = nullptr;
  uint32_t* end = nullptr;
};

using Inboxes = std::array<Inbox, Layout::MaxMarkThreads>;

class Courier {
 public:
  Courier(const Job& job, Inboxes& inboxes, uint32_t self)
      : inboxes_(inboxes.data(), job.threadCount),
        self_(self),
        work_(job.worklists[self]),
        kernels_(*job.kernels) {
    for (uint32_t owner = 0; owner < job.threadCount; owner++) {
      tails_[owner] = outbox(owner);
      leastHashes_[owner] = (uint64_t{owner} << 32) / job.threadCount;
    }
  }

  void post(std::span<const uint32_t> refs) {
    while (!refs.empty()) {
      const std::span some = refs.first(std::min(refs.size(), kOutboxSlots / 4));
      for (uint32_t owner = 0; owner < inboxes_.size(); owner++) {
        tails_[owner] =
            kernels_.pick(some, leastHashes_[owner], leastHashes_[owner + 1] - 1, tails_[owner]);
      }
      refs = refs.subspan(some.size());
      deliver(kOutboxSlots / 2);
    }
  }

  // Sends all that was posted, and takes on all that has come. The thread must call it again
  // unless its worklist is then empty.
  void exchange() {
    deliver(1);
    Inbox& inbox = inboxes_[self_];
    std::span<const uint32_t> received;
    {
      const SpinGuard guard(inbox.locked);
      if (inbox.end != nullptr) received = {inbox.end - kInboxSlots, inbox.next};
      const bool staysOpen = !received.empty() || !work_.isEmpty();
      // Senders fill one half of the room while this thread reads the other.
      uint32_t* const half = work_.mail + (received.data() == work_.mail ? kInboxSlots : 0);
      inbox.next = staysOpen ? half : nullptr;
      inbox.end = staysOpen ? half + kInboxSlots : nullptr;
    }
    if (!received.empty()) work_.waiting.addSoon(received);
  }

 private:
  static constexpr size_t kInboxSlots = Worklist::kMailSlots / 3;
  static constexpr size_t kOutboxSlots = kInboxSlots / Layout::MaxMarkThreads;

  uint32_t* outbox(uint32_t owner) const {
    return work_.mail + 2 * kInboxSlots + owner * kOutboxSlots;
  }

  void deliver(size_t fewest) {
    for (uint32_t owner = 0; owner < inboxes_.size(); owner++) {
      const std::span<const uint32_t> refs(outbox(owner), tails_[owner]);
      if (refs.size() < fewest) continue;
      if (owner == self_ || !send(inboxes_[owner], refs)) work_.waiting.addSoon(refs);
      tails_[owner] = outbox(owner);
    }
  }

  static bool send(Inbox& inbox, std::span<const uint32_t> refs) {
    const SpinGuard guard(inbox.locked);
    if (static_cast<size_t>(inbox.end - inbox.next) < refs.size()) return false;
    inbox.next = std::copy(refs.begin(), refs.end(), inbox.next);
    return true;
  }

  const std::span<Inbox> inboxes_;
  const uint32_t self_;
  Worklist& work_;
  const Kernels& kernels_;
  // The entry after the last owner's is 0, so that its range ends with the greatest hash.
  std::array<uint32_t, Layout::MaxMarkThreads + 1> leastHashes_{};
  std::array<uint32_t*, Layout::MaxMarkThreads> tails_{};
};

}  // namespace forkmark::mark
