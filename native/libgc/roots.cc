#include "libgc/roots.h"

#include <charconv>
#include <span>

#include "libgc/variables.h"
#include "os/lines.h"
#include "os/loaded_files.h"

namespace forkmark::libgc {
namespace {

// Copying the pointers out of this much takes a tenth of a fork's time.
constexpr size_t kAlwaysCopiedBytes = kMiB;

Extent inWholeWords(const Extent& range) {
  const Address begin = (range.begin + kWordBytes - 1) / kWordBytes * kWordBytes;
  return {begin, std::max(begin, range.end / kWordBytes * kWordBytes)};
}

// The flags say that a mapping is shared, is wiped by a fork, or belongs to a device.
// One that a fork leaves out is not in the clone's list at all.
bool isFrozen(std::string_view flags) {
  const auto has = [flags](const char* flag) { return flags.find(flag) != flags.npos; };
  return has(" rd") &&
         std::ranges::none_of(std::array{" sh", " ms", " wf", " io", " pf", " mm"}, has);
}

}  // namespace

std::vector<Extent> rangesNotFrozen(const std::vector<Extent>& ranges, void (*tick)()) {
  if (ranges.empty()) return {};
  std::vector<Extent> frozen;
  Extent mapping{};
  // Each entry begins with a line "begin-end …", and ends with one of flags.
  os::forEachLine("/proc/self/smaps", [&](std::string_view line) {
    Address begin = 0;
    const char* const dash = std::from_chars(line.begin(), line.end(), begin, 16).ptr;
    if (dash != line.end() && *dash == '-') {
      mapping.begin = begin;
      std::from_chars(dash + 1, line.end(), mapping.end, 16);
      tick();
    } else if (line.starts_with("VmFlags:") && isFrozen(line)) {
      if (frozen.empty() || frozen.back().end != mapping.begin) frozen.push_back(mapping);
      frozen.back().end = mapping.end;
    }
  });
  std::vector<Extent> others = ranges;
  std::erase_if(others, [&frozen](const Extent& range) {
    const auto around = std::ranges::upper_bound(frozen, range.begin, {}, &Extent::end);
    return around != frozen.end() && around->begin <= range.begin && range.end <= around->end;
  });
  return others;
}

void Roots::add(const Extent& range) {
  if (range.begin < range.end)
    registered_[range.begin] = std::max(registered_[range.begin], range.end);
}

void Roots::remove(const Extent& range) {
  for (auto each = registered_.lower_bound(range.begin);
       each != registered_.end() && each->first < range.end;) {
    each = each->second <= range.end ? registered_.erase(each) : std::next(each);
  }
}

// It holds the loader's lock meanwhile, so that no stopped thread does, and no library comes or
// goes. The program's filter for static roots runs first, since it may take a lock.
bool Roots::stopWorld(Threads& threads) {
  set_ = {};
  bool stopped = false;
  os::forEachLoadedFile([&](const dl_phdr_info& /*file*/) {
    addLoadedData();
    stopped = threads.stopOthers();
    return false;
  });
  return stopped;
}

void Roots::gather(const Threads& threads, bool isStopped) {
  gathering_ = true;
  isStopped_ = isStopped;
  // The callback runs even in vain, since it may release a lock that the start callback took.
  if (GC_push_other_roots != nullptr) GC_push_other_roots();
  gathering_ = false;
  if (!isStopped) return;
  for (const auto& [begin, end] : registered_) addStatic({begin, end});
  for (const Thread& thread : threads.all()) {
    void* top = pointerTo(thread.top);
    if (settings.correctStackTop != nullptr) settings.correctStackTop(&top, pointerTo(thread.id));
    const bool isOnSignalStack = thread.signalStackEnd != 0;
    push({addressOf(top), isOnSignalStack ? thread.signalStackEnd.load() : thread.stack().end},
         false);
    // The unused part of the main thread's stack may not be mapped yet, and a clone could not tell.
    if (isOnSignalStack) push(thread.wholeStack, true);
  }
  for (const Thread& thread : threads.all()) addFreeLists(thread.lists);
  addFreeLists(threads.sharedLists);
  for (const auto& [id, thread] : threads.ended) set_.words.push_back(addressOf(thread.result));
}

void Roots::addLoadedData() {
  bool isProgram = true;
  os::forEachLoadedFile([&](const dl_phdr_info& file) {
    const std::span segments(file.dlpi_phdr, file.dlpi_phnum);
    const auto extentOf = [&file](const ElfW(Phdr) & segment) {
      return Extent{file.dlpi_addr + segment.p_vaddr,
                    file.dlpi_addr + segment.p_vaddr + segment.p_memsz};
    };
    for (const auto& segment : segments) {
      Extent data = extentOf(segment);
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
      if (settings.hasStaticRoots != nullptr &&
          settings.hasStaticRoots(file.dlpi_name, pointerTo(data.begin), data.bytes()) == 0) {
        continue;
      }
      // What only the loader writes comes first, and holds no object's address.
      for (const auto& other : segments) {
        const Extent fixed = extentOf(other);
        if (other.p_type == PT_GNU_RELRO && fixed.begin == data.begin)
          data.begin = std::min(fixed.end, data.end);
      }
      addStatic(data);
    }
    return !std::exchange(isProgram, false) || GC_no_dls == 0;
  });
}

void Roots::addStatic(Extent range) {
  for (const auto& [begin, end] : excluded_) {
    if (!range.overlaps({begin, end})) continue;
    if (begin > range.begin) push({range.begin, begin}, false);
    range.begin = std::min(end, range.end);
  }
  push(range, false);
}

void Roots::push(const Extent& given, bool now) {
  const Extent range = inWholeWords(given);
  if ((gathering_ && !isStopped_) || range.begin == 0 || range.bytes() == 0) return;
  set_.bytes += range.bytes();
  now ? copy(range, set_.words) : set_.ranges.push_back(range);
}

void Roots::copy(const Extent& range, std::vector<Address>& words) const {
  const Extent heap{pages_.base(), pages_.base() + 2 * pages_.spaceBytes()};
  for (Address at = range.begin; at < range.end; at += kWordBytes) {
    if (const Address word = wordAt(at); word - heap.begin < heap.bytes()) [[unlikely]]
      words.push_back(word);
  }
}

// A range inside the heap is copied too, since a clone gets only a part of the heap.
RootSet Roots::copyForClone() const {
  RootSet copied{{}, set_.words, set_.setAside, set_.bytes};
  for (const Extent& range : set_.ranges) {
    const auto overlaps = [&range](const Extent& other) { return other.overlaps(range); };
    if (range.bytes() <= kAlwaysCopiedBytes || pages_.contains(range.begin) ||
        std::ranges::any_of(distrusted_, overlaps)) {
      copy(range, copied.words);
    } else {
      copied.ranges.push_back(range);
    }
  }
  return copied;
}

void Roots::addFreeLists(const FreeLists& lists) {
  for (const auto& ofKind : lists.heads) {
    for (void* object : ofKind) {
      for (; object != nullptr; object = *static_cast<void**>(object))
        set_.setAside.push_back(addressOf(object));
    }
  }
}

}  // namespace forkmark::libgc
