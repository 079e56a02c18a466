// Linux only.
#pragma once

#include <link.h>

namespace forkmark::os {

// Visits the program and then its libraries, under the loader's lock, until `visit` returns false.
template <class Visit>
void forEachLoadedFile(const Visit& visit) {
  const auto call = [](dl_phdr_info* file, size_t /*size*/, void* own) {
    return (*static_cast<const Visit*>(own))(*file) ? 0 : 1;
  };
  dl_iterate_phdr(call, const_cast<Visit*>(&visit));
}

}  // namespace forkmark::os
