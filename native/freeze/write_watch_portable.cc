#include <stdexcept>

#include "freeze/write_watch.h"

namespace forkmark::os {

Mapping watchableMapping(size_t size, size_t alignment) { return Mapping(size, alignment); }

std::unique_ptr<WriteWatch> watchWrites(Bytes /*mapping*/) {
  throw std::runtime_error("only Linux and Windows report written pages");
}

}  // namespace forkmark::os
