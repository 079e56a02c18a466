#include <sys/mman.h>
#ifdef __APPLE__
#include <mach/mach.h>
#endif

#include "os/inheritance.h"

namespace forkmark::os {
namespace {

#ifdef __APPLE__
// Describes the region that holds `address`, and gives its end. 0 if there is none.
template <class Info>
vm_address_t describeRegion(vm_address_t address, vm_region_flavor_t flavor, Info& info) {
  vm_address_t start = address;
  vm_size_t size = 0;
  mach_msg_type_number_t count = sizeof info / sizeof(int);
  mach_port_t unused = MACH_PORT_NULL;
  const kern_return_t result =
      vm_region_64(mach_task_self(), &start, &size, flavor,
                   reinterpret_cast<vm_region_info_t>(&info), &count, &unused);
  return result == KERN_SUCCESS && start <= address ? start + size : 0;
}

// A fork shares a MAP_SHARED region, and a file's region has an external pager.
bool isPrivateAndAnonymous(Bytes pages) {
  const auto first = reinterpret_cast<vm_address_t>(pages.data());
  for (vm_address_t at = first; at < first + pages.size();) {
    vm_region_basic_info_data_64_t basic{};
    vm_region_extended_info_data_t extended{};
    if (describeRegion(at, VM_REGION_BASIC_INFO_64, basic) == 0) return false;
    at = describeRegion(at, VM_REGION_EXTENDED_INFO, extended);
    if (at == 0 || basic.inheritance != VM_INHERIT_COPY || extended.external_pager != 0)
      return false;
  }
  return true;
}
#elif defined(MADV_WIPEONFORK)
// This advice is taken for no other memory, and has no effect in a clone that never forks.
bool isPrivateAndAnonymous(Bytes pages) {
  return madvise(pages.data(), pages.size(), MADV_WIPEONFORK) == 0;
}
#else
bool isPrivateAndAnonymous(Bytes /*pages*/) { return false; }
#endif

}  // namespace

Inherited howInherited(Bytes range) {
  const Bytes pages = coveringPages(range);
  if (msync(pages.data(), pages.size(), MS_ASYNC) != 0) return Inherited::kMissing;
  return isPrivateAndAnonymous(pages) ? Inherited::kFrozen : Inherited::kLive;
}

#ifdef __APPLE__
bool canLendToForks() { return true; }
#else
bool canLendToForks() { return false; }
#endif

}  // namespace forkmark::os
