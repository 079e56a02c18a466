#include "libgc/call_hooks.h"

#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cstdarg>

#include "libgc/collector.h"
#include "libgc/host.h"
#include "os/imports.h"
#include "os/loaded_files.h"

namespace forkmark::libgc {
namespace {

// The first six are exec's. Only the last has more than five arguments, and each is a word at most.
constexpr std::array kNames{"execv",     "execvp",  "execve", "execvpe", "fexecve",
                            "execveat",  "prctl",   "setuid", "seteuid", "setreuid",
                            "setresuid", "unshare", "setns",  "syscall"};
enum Name : size_t { kExecv, kExecvp, kExecve, kPrctl = 6, kSyscall = kNames.size() - 1 };
using Call = int (*)(Address, Address, Address, Address, Address);

constinit std::array<Call, kNames.size()> realCalls{};
constinit size_t filesLoadedFirst = 0;
using FindFile = int (*)(const void* address, void* description);
// This is _dl_find_object, which knows a file only once the loader has finished with its imports.
constinit FindFile findLoadedFile = nullptr;

// The loader's counts of the files that it has ever loaded and unloaded.
struct Loads {
  uint64_t added;
  uint64_t removed;
};
constinit Loads loadsAtStart{};
// The first count, when every file last had its hooks.
constinit uint64_t loadsHooked = 0;

Loads loadsSoFar() {
  Loads loads{};
  os::forEachLoadedFile([&loads](const dl_phdr_info& file) {
    loads = {file.dlpi_adds, file.dlpi_subs};
    return false;
  });
  return loads;
}

// The real calls are found at load time, because dlsym takes a lock of the loader and so cannot be
// called under the Lock. Nothing is changed yet: the process may never start the collector.
[[gnu::constructor]] void findRealCalls() {
  Dl_info program{};
  dladdr(pointerTo(getauxval(AT_PHDR)), &program);
  for (size_t name = 0; name < kNames.size(); name++) {
    void* const call = dlsym(RTLD_DEFAULT, kNames[name]);
    Dl_info home{};
    // A function that is found in the program itself may be a stub that would lead back here.
    if (call != nullptr && dladdr(call, &home) != 0 && home.dli_fbase != program.dli_fbase)
      realCalls[name] = reinterpret_cast<Call>(call);
  }
  findLoadedFile = reinterpret_cast<FindFile>(dlsym(RTLD_DEFAULT, "_dl_find_object"));
  dlerror();
  loadsAtStart = loadsSoFar();
  loadsHooked = loadsAtStart.added;
  os::forEachLoadedFile([](const dl_phdr_info& /*file*/) { return ++filesLoadedFirst > 0; });
}

// A signal handler that has interrupted the collector can do nothing safely, and the child of a
// vfork has no children to end.
bool mayEndChildren() {
  return !host::isSandboxed() && Lock::depth() == 0 && getpid() == instance->processId;
}

// The Lock is held during the real call, so that no other thread starts a clone meanwhile.
template <size_t kName>
int hook(Address first, Address second, Address third, Address fourth, Address fifth) {
  const auto option = static_cast<int>(first);
  // Giving up new privileges is the step before a filter, which may itself come by a raw call.
  const bool isSandboxing =
      kName == kPrctl && (option == PR_SET_SECCOMP || option == PR_SET_NO_NEW_PRIVS);
  if ((kName == kPrctl && !isSandboxing) || !mayEndChildren())
    return realCalls[kName](first, second, third, fourth, fifth);
  const Locked gc;
  kName <= kPrctl ? gc->cycle.endChildren() : gc->cycle.endPager();
  if (isSandboxing) host::noteSandbox();
  return realCalls[kName](first, second, third, fourth, fifth);
}

// syscall() passes straight through, unless it is asked for an exec.
long syscallHook(long number, long first, long second, long third, long fourth, long fifth,
                 long sixth) {
  const auto real =
      reinterpret_cast<long (*)(long, ...)>(reinterpret_cast<void*>(realCalls[kSyscall]));
  if ((number != SYS_execve && number != SYS_execveat) || !mayEndChildren())
    return real(number, first, second, third, fourth, fifth, sixth);
  const Locked gc;
  gc->cycle.endChildren();
  return real(number, first, second, third, fourth, fifth);
}

// For execl, execlp and execle, whose arguments end with a null, and in the last an environment.
template <size_t kName>
int listHook(const char* path, const char* first, ...) {
  va_list rest;
  size_t count = 1;
  va_start(rest, first);
  for (const char* each = first; each != nullptr; count++) each = va_arg(rest, const char*);
  va_end(rest);
  auto* const arguments = static_cast<const char**>(alloca(count * sizeof first));
  arguments[0] = first;
  va_start(rest, first);
  for (size_t at = 1; at < count; at++) arguments[at] = va_arg(rest, const char*);
  const Address environment = kName == kExecve ? va_arg(rest, Address) : 0;
  va_end(rest);
  return hook<kName>(addressOf(path), addressOf(arguments), environment, 0, 0);
}

void hookCallsOf(const os::FileChoice& isChosen) {
  std::vector<os::Redirection> redirections;
  const auto add = [&](size_t real, const char* name, auto* replacement) {
    if (realCalls[real] != nullptr) redirections.emplace_back(name, replacement);
  };
  [&]<size_t... kName>(std::index_sequence<kName...>) {
    (add(kName, kNames[kName], &hook<kName>), ...);
  }
  (std::make_index_sequence<kSyscall>());
  add(kSyscall, "syscall", &syscallHook);
  add(kExecv, "execl", &listHook<kExecv>);
  add(kExecvp, "execlp", &listHook<kExecvp>);
  add(kExecve, "execle", &listHook<kExecve>);
  os::redirectImports(redirections, isChosen);
}

}  // namespace

void hookCalls() {
  hookCallsOf([](size_t index, const void* /*address*/) { return index < filesLoadedFirst; });
}

void hookCallsOfNewFiles() {
  const Loads loads = loadsSoFar();
  if (findLoadedFile == nullptr || loads.added == loadsHooked) return;
  // Once a file has been unloaded, a new one may stand among the first.
  const size_t hookedCount = loads.removed == loadsAtStart.removed ? filesLoadedFirst : 0;
  bool areAllLoaded = true;
  hookCallsOf([&areAllLoaded, hookedCount](size_t index, const void* address) {
    if (index < hookedCount) return false;
    std::array<uint64_t, 16> description{};  // A struct dl_find_object, with room to spare.
    const bool isLoaded = findLoadedFile(address, description.data()) == 0;
    areAllLoaded &= isLoaded;
    return isLoaded;
  });
  if (areAllLoaded) loadsHooked = loads.added;
}

}  // namespace forkmark::libgc
