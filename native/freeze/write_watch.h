// Finds the pages of a mapping that have been written.
#pragma once

#include <functional>
#include <memory>

#include "os/memory.h"

namespace forkmark::os {

// Ranges are whole pages of the mapping. One thread at a time may call, and any may write. A watch
// may report too much, as it does when the OS fails it, but never misses a write.
class WriteWatch {
 public:
  using Visit = std::function<void(Bytes)>;

  virtual ~WriteWatch() = default;

  // Visits the runs of pages written since the range was last taken, and watches it from then on. A
  // write that races with the call is reported by the next one too.
  virtual void take(Bytes range, const Visit& visit) = 0;
  // The same for a range that will rest. The next `take` may report these pages again.
  virtual void takeLast(Bytes range, const Visit& visit) { take(range, visit); }

  // Whether writes to a watched range are slower, and split its huge pages. The rest is for such a
  // watch.
  virtual bool slowsWrites() const { return false; }
  // Hint: ends that until the next `take`, which reports everything.
  virtual void rest() {}

  using Copy = std::function<void(Bytes from, Bytes to)>;
  // Hint: trades the mapping's pages, in constant time, for those of a twin with the same contents.
  // True if the slow pages are now the twin's; `rest` must follow all the same. No other thread may
  // write to either. `copy` restores one from the other if the OS fails half way.
  virtual bool tradePages(Bytes /*twin*/, const Copy& /*copy*/) { return false; }
};

// A mapping that can be watched, or be the twin of one. It may be longer than asked for. Throws
// std::system_error.
Mapping watchableMapping(size_t size, size_t alignment);

// Throws std::exception with the reason if the OS has no such watch, or refuses it.
std::unique_ptr<WriteWatch> watchWrites(Bytes mapping);

}  // namespace forkmark::os
