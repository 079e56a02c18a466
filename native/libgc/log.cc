#include "libgc/log.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <charconv>
#include <string_view>

#include "libgc/variables.h"
#include "os/clock.h"
#include "os/descriptor.h"

namespace forkmark::libgc {
namespace {

// Not printf, which would write a decimal comma in the program's locale.
std::string ms(uint64_t ns) {
  return std::to_string(ns / 1'000'000) + "." +
         std::to_string(1'000'000 + ns % 1'000'000).substr(1);
}

// The library's own words and the OS's, which hold nothing that needs an escape.
std::string quoted(std::string_view text) {
  return std::string(1, '"').append(text).append(1, '"');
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

  // Opened each time, since the program may close descriptors that it does not know.
  void write() {
    static constinit bool warned = false;
    text_ += "}\n";
    const os::Descriptor file(
        open(settings.logPath, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
    if (::write(file.get(), text_.data(), text_.size()) == static_cast<ssize_t>(text_.size()))
      return;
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

void sampleMemory(CycleRecord& record) {
  if (settings.logPath == nullptr) return;
  // "size resident …", in pages.
  std::array<char, 128> text{};
  const os::Descriptor file(open("/proc/self/statm", O_RDONLY | O_CLOEXEC));
  if (read(file.get(), text.data(), text.size() - 1) <= 0) return;
  uint64_t pages = 0;
  std::from_chars(&text[std::string_view(text.data()).find(' ') + 1], &text.back(), pages);
  record.residentBytes = std::max(record.residentBytes, pages * os::pageBytes());
}

void logStart() {
  if (settings.logPath == nullptr) return;
  Line("start").add("collector", collectorName()).add("atMs", ms(os::monotonicNs())).write();
}

void logCycle(const CycleRecord& record) {
  if (settings.logPath == nullptr) return;
  std::string pauses;
  for (const auto& [startNs, ns] : record.pauses.longest) {
    if (ns > 0) pauses += (pauses.empty() ? "[" : ",[") + ms(startNs) + "," + ms(ns) + "]";
  }
  const std::optional<Failure>& fallback = record.fallback;
  Line("cycle")
      .add("number", record.number)
      .add("collector", collectorName())
      .add("trigger", quoted(record.trigger))
      .add("fallback", fallback ? "{\"code\":" + quoted(fallback->code) +
                                      ",\"message\":" + quoted(fallback->message) + "}"
                                : "null")
      .add("inPlace", std::string(record.inPlace ? "true" : "false"))
      .add("forLinks", std::string(record.forLinks ? "true" : "false"))
      .add("linkPauseMs", ms(record.linkPauseNs))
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
