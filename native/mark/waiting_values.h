// The ephemerons, or entries of weak maps, whose keys are not marked yet, in a hash table by key.
// Each is filed once and woken once, so a chain of them takes linear time. One thread uses the
// table, and it is async-signal-safe.
#pragma once

#include <algorithm>
#include <bit>

#include "mark/job.h"
#include "os/memory.h"

namespace forkmark::mark {

class WaitingValues {
  struct Entry {
    uint32_t key;
    uint32_t value;
    uint32_t next;
  };

 public:
  // Entry 0 ends a list, and is never used.
  static constexpr size_t scratchBytesFor(size_t pairs) {
    return bucketsFor(pairs) * sizeof(uint32_t) + (pairs + 1) * sizeof(Entry);
  }

  WaitingValues(std::byte* scratch, size_t pairs)
      : scratch_(scratch, scratchBytesFor(pairs)),
        heads_(reinterpret_cast<uint32_t*>(scratch)),
        entries_(reinterpret_cast<Entry*>(heads_ + bucketsFor(pairs))),
        shift_(32 - std::countr_zero(bucketsFor(pairs))) {
    std::fill_n(heads_, bucketsFor(pairs), 0);
  }

  ~WaitingValues() {
    constexpr size_t kKeptBytes = size_t{256} << 10;
    if (scratch_.size() > kKeptBytes) os::giveBack(os::wholePages(scratch_));
  }
  WaitingValues(const WaitingValues&) = delete;
  WaitingValues& operator=(const WaitingValues&) = delete;

  void add(uint32_t key, uint32_t value, bool keyIsLive) {
    uint32_t& list = keyIsLive ? awake_ : headFor(key);
    entries_[++count_] = {key, value, list};
    list = count_;
  }

  // Wakes the values that wait for a key. Call it for each object as it is marked.
  void wake(uint32_t key) {
    for (uint32_t* link = &headFor(key); *link != 0;) {
      Entry& entry = entries_[*link];
      if (entry.key != key) {
        link = &entry.next;
        continue;
      }
      const uint32_t next = std::exchange(entry.next, awake_);
      awake_ = std::exchange(*link, next);
    }
  }

  bool anyAwake() const { return awake_ != 0; }
  uint32_t takeAwake() { return entries_[std::exchange(awake_, entries_[awake_].next)].value; }

 private:
  static constexpr size_t bucketsFor(size_t pairs) {
    return std::bit_ceil(std::max<size_t>(pairs, 2));
  }
  uint32_t& headFor(uint32_t key) { return heads_[key * 0x9e3779b1U >> shift_]; }

  os::Bytes scratch_;
  uint32_t* heads_;
  Entry* entries_;
  int shift_;
  uint32_t count_ = 0;
  uint32_t awake_ = 0;
};

}  // namespace forkmark::mark
