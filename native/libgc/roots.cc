#include "libgc/roots.h"

#include <fcntl.h>
#include <link.h>

#include <charconv>
#include <span>
#include <string>

#include "libgc/variables.h"
#include "os/descriptor.h"

namespace forkmark::libgc {
namespace {

// Copying this much takes less time than asking the OS whether it is shared.
constexpr size_t kAlwaysCopiedBytes = 64 << 10;

Extent inWholeWords(const Extent& range) {
  const Address begin = (range.begin + kWordBytes - 1) / kWordBytes * kWordBytes;
  return {begin, std::max(begin, range.end / kWordBytes * kWordBytes)};
}

template <class Visit>
void forEachLoadedFile(const Visit& visit) {
  const auto call = [](dl_phdr_info* file, size_t /*size*/, void* own) {
    return (*static_cast<const Visit*>(own))(*file) ? 0 : 1;
  };
  dl_iterate_phdr(call, const_cast<Visit*>(&visit));
}

// Everything, if the OS does not tell.
std::vector<Extent> sharedMappings() {
  const os::Descriptor maps(open("/proc/self/maps", O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> piece;
  ssize_t got = 0;
  while ((got = read(maps.get(), piece.data(), piece.size())) > 0) text.append(piece.data(), got);
  if (got < 0) return {{0, UINTPTR_MAX}};
  std::vector<Extent> shared;
  // Each line begins "begin-end rwxs".
  for (size_t at = 0; at < text.size(); at = text.find('\n', at) + 1) {
    const char* const end = text.data() + text.size();
    Extent mapping{};
    const char* rest = std::from_chars(&text[at], end, mapping.begin, 16).ptr;
    rest = std::from_chars(rest + 1, end, mapping.end, 16).ptr;
    if (rest[4] == 's') shared.push_back(mapping);
  }
  return shared;
}

}  // namespace

size_t RootSet::bytes() const {
  size_t total = words.size() * kWordBytes;
  for (const Extent& range : ranges) total += range.bytes();
  return total;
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

bool Roots::stopAndGather(Threads& threads, bool forClone) {
  set_.ranges.clear();
  set_.words.clear();
  set_.setAside.clear();
  doubtful_.clear();
  forClone_ = forClone;
  bool stopped = false;
  // Under the loader's lock, so that no stopped thread holds it, and no library comes or goes.
  forEachLoadedFile([&](const dl_phdr_info& /*file*/) {
    stopped = threads.stopOthers();
    if (stopped) addLoadedData();
    return false;
  });
  // Even in vain: the program may let go of a lock there that it took when the cycle started.
  gathering_ = true;
  inVain_ = !stopped;
  if (GC_push_other_roots != nullptr) GC_push_other_roots();
  gathering_ = false;
  if (!stopped) return false;
  // The rest comes after the callback, which may allocate.
  for (const auto& [begin, end] : registered_) addStatic({begin, end}, false);
  for (const Thread& thread : threads.all()) {
    push(thread.stack(), false);
    addFreeLists(thread.lists);
  }
  addFreeLists(threads.sharedLists);
  for (void* argument : threads.arguments) set_.words.push_back(addressOf(argument));
  for (const auto& [id, result] : threads.results) set_.words.push_back(addressOf(result));
  copySharedRanges();
  return true;
}

void Roots::addLoadedData() {
  bool isProgram = true;
  forEachLoadedFile([&](const dl_phdr_info& file) {
    const std::span segments(file.dlpi_phdr, file.dlpi_phnum);
    const auto extentOf = [&file](const ElfW(Phdr) & segment) {
      return Extent{file.dlpi_addr + segment.p_vaddr,
                    file.dlpi_addr + segment.p_vaddr + segment.p_memsz};
    };
    for (const auto& segment : segments) {
      Extent data = extentOf(segment);
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
      if (data.overlaps({addressOf(&settings), addressOf(&settings) + 1})) continue;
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
      addStatic(data, true);
    }
    return !std::exchange(isProgram, false) || GC_no_dls == 0;
  });
}

void Roots::addStatic(Extent range, bool isPrivate) {
  const auto keep = [&](const Extent& part) {
    if (isPrivate) {
      set_.ranges.push_back(inWholeWords(part));
    } else {
      push(part, false);
    }
  };
  for (const auto& [begin, end] : excluded_) {
    if (!range.overlaps({begin, end})) continue;
    if (begin > range.begin) keep({range.begin, begin});
    range.begin = std::min(end, range.end);
  }
  keep(range);
}

void Roots::push(const Extent& given, bool now) {
  const Extent range = inWholeWords(given);
  if (inVain_ || range.begin == 0 || range.bytes() == 0) return;
  if (now || (forClone_ && range.bytes() <= kAlwaysCopiedBytes)) {
    copy(range);
  } else {
    (forClone_ ? doubtful_ : set_.ranges).push_back(range);
  }
}

void Roots::copy(const Extent& range) {
  set_.words.insert(set_.words.end(), pointerTo<Address>(range.begin),
                    pointerTo<Address>(range.end));
}

void Roots::copySharedRanges() {
  if (doubtful_.empty()) return;
  const std::vector<Extent> shared = sharedMappings();
  for (const Extent& range : doubtful_) {
    if (std::ranges::any_of(shared,
                            [&range](const Extent& each) { return each.overlaps(range); })) {
      copy(range);
    } else {
      set_.ranges.push_back(range);
    }
  }
}

void Roots::addFreeLists(const FreeLists& lists) {
  for (const auto& ofKind : lists) {
    for (void* object : ofKind) {
      for (; object != nullptr; object = *static_cast<void**>(object))
        set_.setAside.push_back(addressOf(object));
    }
  }
}

}  // namespace forkmark::libgc
