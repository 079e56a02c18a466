#include "libgc/variables.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>

#include "libgc/test_hooks.h"

extern "C" {
int GC_all_interior_pointers = 1;
int GC_dont_gc = 0;
int GC_finalize_on_demand = 0;
int GC_find_leak = 0;
int GC_no_dls = 0;
int GC_parallel = 0;
uintptr_t GC_free_space_divisor = 3;
uintptr_t GC_gc_no = 0;
char* GC_stackbottom = nullptr;
void* GC_least_plausible_heap_addr = nullptr;
void* GC_greatest_plausible_heap_addr = nullptr;
void (*GC_finalizer_notifier)() = nullptr;
// Programs call the one before their own. The stacks are roots whether they do or not.
void (*GC_push_other_roots)() = [] {};
void (*GC_on_abort)(const char*) = [](const char* /*message*/) {};
void (*GC_on_heap_resize)(uintptr_t) = nullptr;
void* (*GC_oom_fn)(size_t) = [](size_t /*bytes*/) -> void* { return nullptr; };
}

namespace forkmark::libgc {
namespace {

// Boehm warns of such a value and goes on, and a program must run here wherever it runs there.
size_t sizeFrom(const char* name, size_t otherwise) {
  const char* text = std::getenv(name);
  if (text == nullptr) return otherwise;
  size_t number = 0;
  const auto [rest, error] = std::from_chars(text, text + std::strlen(text), number);
  const size_t unit = *rest == 0 ? 0 : std::string_view("kKmMgG").find(*rest) / 2 + 1;
  const bool fits = unit <= 3 && number <= SIZE_MAX >> 10 * unit;
  if (error == std::errc() && number > 0 && fits && (*rest == 0 || rest[1] == 0)) {
    return number << 10 * unit;
  }
  warn((std::string("GC Warning: ignoring ") + name + ", which is not a number above 0\n").c_str());
  return otherwise;
}

}  // namespace

void readEnvironment() {
  const auto text = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value == nullptr ? "" : value);
  };
  const std::string_view collector = text("FORKMARK_COLLECTOR");
  if (!collector.empty() && collector != "fork" && collector != "stw") {
    fail("FORKMARK_COLLECTOR must be 'fork' or 'stw', not '", collector.data(), "'");
  }
  if (GC_find_leak != 0) fail("GC_find_leak is not supported");
  settings.forks = collector != "stw";
  const std::string_view stress = text("FORKMARK_STRESS");
  settings.stress = !stress.empty() && stress != "0" && stress != "false";
  settings.alwaysClones = settings.stress;
  test_hooks::atStart();
  // The path is copied and made absolute, since the program may change its environment and folder.
  if (const char* path = secure_getenv("FORKMARK_LOG")) {
    std::array<char, PATH_MAX> folder{};
    const bool isRelative = path[0] != '/' && getcwd(folder.data(), folder.size()) != nullptr;
    settings.logPath =
        (new std::string(isRelative ? folder.data() + ('/' + std::string(path)) : path))->c_str();
  }

  settings.expandedBytes = sizeFrom("GC_INITIAL_HEAP_SIZE", settings.expandedBytes);
  settings.maxBytes = sizeFrom("GC_MAXIMUM_HEAP_SIZE", settings.maxBytes);
  GC_free_space_divisor = sizeFrom("GC_FREE_SPACE_DIVISOR", GC_free_space_divisor);
  settings.markers = std::min(sizeFrom("GC_MARKERS", settings.markers), kMostMarkers);
  settings.printsStats =
      std::getenv("GC_PRINT_STATS") != nullptr || std::getenv("GC_PRINT_VERBOSE_STATS") != nullptr;
  if (const char* path = secure_getenv("GC_LOG_FILE"); path != nullptr && settings.printsStats) {
    const int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644);
    file >= 0 ? void(settings.statsFd = file) : warn("GC Warning: GC_LOG_FILE cannot be opened\n");
  }
  if (std::getenv("GC_DONT_GC") != nullptr) GC_dont_gc = 1;
  if (std::getenv("GC_ALL_INTERIOR_POINTERS") != nullptr) GC_all_interior_pointers = 1;
}

void fail(const char* first, const char* second, const char* third) {
  const Undisturbed undisturbed;
  std::array<iovec, 5> parts{};
  size_t count = 0;
  for (const char* part : {"forkmark's libgc: ", first, second, third, "\n"}) {
    parts[count++] = {const_cast<char*>(part), std::strlen(part)};
  }
  [[maybe_unused]] const ssize_t written = writev(STDERR_FILENO, parts.data(), parts.size());
  GC_on_abort(first);
  std::abort();
}

void warn(const char* format, Address number) {
  const Undisturbed undisturbed;
  settings.onWarning(const_cast<char*>(format), number);
}

void warnOnStandardError(char* format, Address number) { dprintf(STDERR_FILENO, format, number); }

}  // namespace forkmark::libgc
