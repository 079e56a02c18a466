#include <dlfcn.h>
#include <malloc.h>

#include <cstdarg>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <string_view>
#include <utility>

#include "os/imports.h"
#include "snapshot/edge_names.h"

namespace forkmark::capture {
namespace {

using Print = int(char*, size_t, const char*, va_list);

constexpr size_t kNameBytes = 1024;

Print* print = nullptr;
void* newest = nullptr;
size_t newestBytes = 0;

// NOLINTBEGIN(*-no-malloc, *-unix.Malloc): `delete[]` frees these, and nothing else can shrink one.
// Stands in for `operator new[]`, whose symbol is `_Znam`.
void* newArray(size_t bytes) {
  newestBytes = bytes;
  newest = std::malloc(bytes);
  if (newest == nullptr) throw std::bad_alloc();
  return newest;
}

// glibc's allocator always does. One that has size classes never does.
bool shrinksInPlace() {
  void* const block = std::malloc(kNameBytes);
  const auto address = reinterpret_cast<uintptr_t>(block);
  void* const shrunk = std::realloc(block, 8);
  const bool did =
      reinterpret_cast<uintptr_t>(shrunk) == address && malloc_usable_size(shrunk) < 64;
  std::free(shrunk);
  return did;
}

// Other code might append to what it has printed, so only the writer's own formats count.
int printAndTrim(char* buffer, size_t bytes, const char* format, va_list values) {
  const int length = print(buffer, bytes, format, values);
  const bool isNew = std::exchange(newest, nullptr) == buffer && newestBytes == bytes;
  if (!isNew || bytes != kNameBytes || length < 0 || std::cmp_greater_equal(length, bytes))
    return length;
  const std::string_view text = format;
  if (text != "%d" && text != "%d / %s" && !text.starts_with("part of key")) return length;
  const auto address = reinterpret_cast<uintptr_t>(buffer);
  if (reinterpret_cast<uintptr_t>(std::realloc(buffer, length + 1)) != address) std::abort();
  return length;
}
// NOLINTEND(*-no-malloc, *-unix.Malloc)

}  // namespace

void trimEdgeNames() {
  print = reinterpret_cast<Print*>(dlsym(RTLD_NEXT, "vsnprintf"));
  if (print == nullptr || !shrinksInPlace()) return;
  os::redirectImports({{"_Znam", newArray}, {"vsnprintf", printAndTrim}});
}

}  // namespace forkmark::capture
