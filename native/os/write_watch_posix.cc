#include <cstring>

#include "os/write_watch.h"

namespace forkmark::os {

bool watchesWrites() { return false; }

Mapping watchedMapping(size_t size, size_t alignment) { return Mapping(size, alignment); }

bool everWritten(Bytes range) {
  return range[0] != std::byte{0} ||
         std::memcmp(range.data(), range.data() + 1, range.size() - 1) != 0;
}

void takeWritten(Bytes range, const std::function<void(Bytes)>& visit) { visit(range); }

}  // namespace forkmark::os
