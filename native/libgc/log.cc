#include "libgc/log.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <charconv>
#include <string_view>

#include "libgc/variables.h"
#include "os/clock.h"
#include "os/descriptor.h"
#include "os/memory.h"

namespace forkmark::libgc {
namespace {

// This avoids printf, which would write a decimal comma in the program's locale.
std::string ms(uint64_t ns) {
  return std::to_string(ns / 1'000'000) + "." +
         std::to_string(1'000'000 + ns % 1'000'000).substr(1);
}

// The text is the library's own or the OS's, and holds nothing that needs an escape.
std::string quoted(const char* text) {
  return text == nullptr ? "null" : std::string(1, '"').append(text).append(1, '"');
}

// The descriptor that the log's path stands for, or -1. Such a path cannot be opened if the
// descriptor is a socket, as it is under systemd.
int descriptorNamed(std::string_view path) {
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  int number = -1;
  for (const std::string_view folder : {"/dev/fd/", "/proc/self/fd/"}) {
    if (path.starts_with(folder)) std::from_chars(path.begin() + folder.size(), path.end(), number);
  }
  return number;
}

// The file is opened each time, since the program may close descriptors that it does not know.
ssize_t append(const std::string& text) {
  if (const int named = descriptorNamed(settings.logPath); named >= 0) {
    const ssize_t sent = send(named, text.data(), text.size(), MSG_NOSIGNAL);
    return sent < 0 && errno == ENOTSOCK ? write(named, text.data(), text.size()) : sent;
  }
  const os::Descriptor file(
      open(settings.logPath, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
  return write(file.get(), text.data(), text.size());
}

void printStats(const CycleRecord& record) {
  const auto kib = [](size_t bytes) { return std::to_string(bytes / 1024) + " KiB"; };
  std::string text = "GC #" + std::to_string(record.number) + " (" + record.trigger + "): ";
  text += kib(record.liveBytes) + " live, " + kib(record.freedBytes) + " freed, heap ";
  text += kib(record.heapBytes) + "; longest pause " + ms(record.pauses.longest[0].ns) + " ms; ";
  text += "marked " + std::string(record.inPlace ? "in place" : "by a clone");
  text += " in " + ms(record.markNs) + " ms.";
  if (record.inPlace) text.append(" ").append(record.inPlace->message);
  if (record.fallback) text.append(" ").append(record.fallback->message);
  text += '\n';
  [[maybe_unused]] const ssize_t written = write(settings.statsFd, text.data(), text.size());
}

// Tells the watcher that `forkmark run` leaves behind for a wrapper that a client has started.
void addToRunNote() {
  const char* path = secure_getenv("FORKMARK_RUN_NOTE");
  if (path == nullptr) return;
  const os::Descriptor note(open(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  [[maybe_unused]] const ssize_t written = write(note.get(), "\n", 1);
}

class Line {
 public:
  explicit Line(const char* event) : text_("{\"event\":" + quoted(event)) {
    add("pid", os::processId());
  }

  Line& add(const char* name, const std::string& json) {
    text_.append(",").append(quoted(name)).append(":").append(json);
    return *this;
  }
  Line& add(const char* name, uint64_t number) { return add(name, std::to_string(number)); }

  void write() {
    static constinit bool warned = false;
    text_ += "}\n";
    if (append(text_) == static_cast<ssize_t>(text_.size())) return;
    if (!std::exchange(warned, true))
      warn("GC Warning: FORKMARK_LOG cannot be written, so it is incomplete\n");
  }

 private:
  std::string text_;
};

std::string collectorName() { return quoted(settings.forks ? "fork" : "stw"); }

}  // namespace

void Pauses::add(const Pause& pause) {
  totalNs += pause.ns;
  Pause carried = pause;
  for (Pause& kept : longest) {
    if (carried.ns > kept.ns) std::swap(carried, kept);
  }
}

uint64_t processFaults() {
  rusage usage{};
  if (settings.logPath != nullptr) getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

uint64_t processCpuNs() {
  timespec used{};
  if (settings.logPath != nullptr) clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return used.tv_sec * 1'000'000'000 + used.tv_nsec;
}

void sampleMemory(CycleRecord& record) {
  if (settings.logPath == nullptr) return;
  // The file has the size, then the resident size, in pages.
  std::array<char, 128> text{};
  const os::Descriptor file(open("/proc/thread-self/statm", O_RDONLY | O_CLOEXEC));
  if (read(file.get(), text.data(), text.size() - 1) <= 0) return;
  uint64_t pages = 0;
  std::from_chars(&text[std::string_view(text.data()).find(' ') + 1], &text.back(), pages);
  record.residentBytes = std::max(record.residentBytes, pages * os::pageBytes());
}

void logStart() {
  addToRunNote();
  if (settings.logPath == nullptr) return;
  Line("start").add("collector", collectorName()).add("atMs", ms(os::monotonicNs())).write();
}

void logCycle(const CycleRecord& record) {
  if (settings.printsStats) printStats(record);
  if (settings.logPath == nullptr) return;
  std::string pauses;
  for (const auto& [startNs, ns] : record.pauses.longest) {
    if (ns > 0) pauses += (pauses.empty() ? "[" : ",[") + ms(startNs) + "," + ms(ns) + "]";
  }
  const std::optional<freeze::Failure>& fallback = record.fallback;
  const InPlace inPlace = record.inPlace.value_or(InPlace{});
  const bool forLinks = record.inPlace && std::string_view(inPlace.reason) == "links";
  Line("cycle")
      .add("number", record.number)
      .add("collector", collectorName())
      .add("trigger", quoted(record.trigger))
      .add("fallback", fallback ? "{\"code\":" + quoted(fallback->code) +
                                      ",\"message\":" + quoted(fallback->message.c_str()) + "}"
                                : "null")
      .add("inPlace", std::string(record.inPlace ? "true" : "false"))
      .add("inPlaceReason", quoted(inPlace.reason))
      .add("inPlaceMessage", quoted(inPlace.message))
      .add("forLinks", std::string(forLinks ? "true" : "false"))
      .add("linkPauseMs", ms(record.remarkPauseNs))
      .add("watch", quoted(record.watch))
      .add("markThreads", record.markThreads)
      .add("clonePid", record.clonePid != 0 ? std::to_string(record.clonePid) : "null")
      .add("liveBytes", record.liveBytes)
      .add("freedBytes", record.freedBytes)
      .add("heapBytes", record.heapBytes)
      .add("startedAtMs", ms(record.startedAtNs))
      .add("markedAtMs", ms(record.markedAtNs))
      .add("endedAtMs", ms(os::monotonicNs()))
      .add("prepareMs", 0)
      .add("captureMs", ms(record.captureNs))
      .add("markMs", ms(record.markNs))
      .add("markCpuMs", ms(record.markCpuNs))
      .add("sweepMs", ms(record.sweepNs))
      .add("waitMs", ms(record.waitNs))
      .add("longestPauseMs", ms(record.pauses.longest[0].ns))
      .add("totalPauseMs", ms(record.pauses.totalNs))
      .add("pauses", "[" + pauses + "]")
      .add("faults", processFaults() - record.faultsBefore)
      .add("copiedBytes", record.cloneBytes)
      .add("peakMemoryBytes", record.residentBytes + record.cloneBytes)
      .write();
}

void logExit(const Pauses& unlogged) {
  if (settings.logPath == nullptr) return;
  Line("exit")
      .add("atMs", ms(os::monotonicNs()))
      .add("longestPauseMs", ms(unlogged.longest[0].ns))
      .add("totalPauseMs", ms(unlogged.totalNs))
      .write();
}

}  // namespace forkmark::libgc
