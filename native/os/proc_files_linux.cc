#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string_view>

#include "os/clock.h"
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
  if (call != SYS_futex) return Wait{.isBlocked = true};
  return Wait{.isBlocked = true,
              .futex = address,
              .isTimed = timeout != 0,
              .isForSignal = (static_cast<int>(operation) & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET};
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

// Each entry is a line with the range and its name, lines of figures, and a line of flags.
std::vector<Bytes> rangesKeptFromForks() {
  const auto text = readText("/proc/self/smaps");
  if (!text) throwErrno("/proc/self/smaps");
  std::vector<Bytes> ranges;
  for (std::string_view rest = *text; contains(rest, "\nVmFlags:");) {
    const std::string_view head = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(rest.find("\nVmFlags:") + 1);
    const std::string_view flags = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(flags.size() + 1, rest.size()));
    // V8 asks for no huge pages, and an arena either does or is forkmark's file.
    const bool isArena = contains(flags, " hg") || contains(head, "/memfd:forkmark");
    if (contains(flags, " dc") && !isArena) ranges.push_back(rangeOf(head));
  }
  return ranges;
}

}  // namespace forkmark::os
