#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <stdexcept>
#include <string_view>

#include "os/clock.h"
#include "os/futex.h"
#include "os/posix_error.h"
#include "os/proc_files.h"

namespace forkmark::os {
namespace {

std::optional<std::string> readText(const std::string& path) {
  const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) return std::nullopt;
  std::string text;
  std::array<char, 8192> piece{};
  ssize_t got = 0;
  while ((got = read(fd, piece.data(), piece.size())) != 0) {
    if (got > 0) text.append(piece.data(), static_cast<size_t>(got));
    if (got < 0 && errno != EINTR) break;
  }
  close(fd);
  return got == 0 ? std::optional(std::move(text)) : std::nullopt;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// From a line that starts "7f00-7f10 ".
Bytes rangeOf(std::string_view line) {
  uintptr_t start = 0;
  uintptr_t end = 0;
  const char* last = line.data() + line.size();
  const char* dash = std::from_chars(line.data(), last, start, 16).ptr;
  std::from_chars(dash + 1, last, end, 16);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel names addresses in text
  return {reinterpret_cast<std::byte*>(start), end - start};
}

std::string readOwn(const char* path) {
  auto text = readText(path);
  if (!text) throwErrno(path);
  return std::move(*text);
}

std::string_view takeLine(std::string_view& rest) {
  const std::string_view line = rest.substr(0, rest.find('\n'));
  rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  return line;
}

// By a mapping's line in maps: whether it is one for rangesKeptFromForks.
using Flags = std::map<std::string, bool, std::less<>>;

// Each entry is that line, lines of figures, and a line of flags.
Flags flagsIn(std::string_view smaps) {
  Flags all;
  while (contains(smaps, "\nVmFlags:")) {
    const std::string_view head = takeLine(smaps);
    smaps.remove_prefix(smaps.find("VmFlags:"));
    const std::string_view flags = takeLine(smaps);
    // V8 asks for no huge pages, and an arena either does or is forkmark's file.
    const bool isArena = contains(flags, " hg") || contains(head, "/memfd:forkmark");
    all.emplace(head, contains(flags, " dc") && !isArena);
  }
  return all;
}

// Nothing if a mapping is new.
std::optional<std::vector<Bytes>> keptAmong(std::string_view maps, const Flags& known) {
  std::vector<Bytes> ranges;
  while (!maps.empty()) {
    const std::string_view line = takeLine(maps);
    // These change all the time: malloc's, and the page in which a clone replies.
    const bool isReply = contains(line, " rw-s ") && rangeOf(line).size() == pageBytes();
    if (isReply || line.ends_with("[heap]")) continue;
    const auto found = known.find(line);
    if (found == known.end()) return std::nullopt;
    if (found->second) ranges.push_back(rangeOf(line));
  }
  return ranges;
}

}  // namespace

// The file has "running", or the call's number (-1 for none) and its arguments.
std::optional<Wait> waitOf(const std::string& folder) {
  auto text = readText(folder + "/syscall");
  if (!text) return std::nullopt;
  if (text->starts_with("running") || text->starts_with("-1")) return Wait{};
  std::array<uint64_t, 5> words{};
  char* next = text->data();
  for (uint64_t& word : words) word = std::strtoull(next, &next, 0);
  const auto [call, address, operation, value, timeout] = words;
  if (call != SYS_futex) return Wait{.isBlocked = true, .isForEvents = call == SYS_epoll_pwait};
  return Wait{.isBlocked = true,
              .futex = address,
              .isTimed = timeout != 0,
              .isForSignal = (static_cast<int>(operation) & kFutexCommandMask) == kFutexWaitBitset};
}

bool isAsleep(int pid) {
  std::error_code error;
  std::filesystem::directory_iterator thread("/proc/" + std::to_string(pid) + "/task", error);
  for (; !error && thread != end(thread); thread.increment(error)) {
    const std::string text = readText(thread->path() / "stat").value_or("");
    const size_t nameEnd = text.rfind(") ");
    if (nameEnd == std::string::npos || !contains("STt", text.substr(nameEnd + 2, 1))) return false;
  }
  return !error;
}

std::vector<int> threadIds() {
  std::vector<int> ids;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/task", ignored)) {
    ids.push_back(std::stoi(entry.path().filename()));
  }
  if (std::ranges::count(ids, static_cast<int>(threadId())) == 0) {
    throw std::runtime_error("/proc does not show this process's threads");
  }
  return ids;
}

// Reading the flags takes longer than a fork, and only smaps has them. They are remembered for as
// long as maps shows no new mapping, since an owner maps a range and then advises on it once.
std::vector<Bytes> rangesKeptFromForks() {
  // For each thread, since another's isolate may be seen between the two.
  thread_local Flags known;
  if (auto ranges = keptAmong(readOwn("/proc/self/maps"), known)) return *ranges;
  known = flagsIn(readOwn("/proc/self/smaps"));
  std::vector<Bytes> ranges;
  for (const auto& [head, isKept] : known) {
    if (isKept) ranges.push_back(rangeOf(head));
  }
  return ranges;
}

// A line is like "7f00-7f10 rw-s 00001000 fe:00 1234   /data/app.db-shm".
std::vector<SharedFileMapping> writableSharedFileMappings() {
  constexpr std::string_view kAccess = " rw-s ";
  const std::string maps = readOwn("/proc/self/maps");
  std::vector<SharedFileMapping> found;
  for (std::string_view rest = maps; !rest.empty();) {
    const std::string_view line = takeLine(rest);
    const size_t access = line.find(' ');
    const size_t slash = line.find(" /");
    if (!line.substr(access).starts_with(kAccess) || slash == std::string_view::npos) continue;
    const std::string_view path = line.substr(slash + 1);
    const auto isUnder = [&](const char* prefix) { return path.starts_with(prefix); };
    if (std::ranges::any_of(std::array{"/dev/zero", "/memfd:", "/SYSV", "/anon_"}, isUnder))
      continue;
    int64_t offset = 0;
    std::from_chars(line.data() + access + kAccess.size(), line.data() + slash, offset, 16);
    found.push_back({rangeOf(line), offset, std::string(path)});
  }
  return found;
}

}  // namespace forkmark::os
