#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <stdexcept>

#include "collect/remap_file.h"
#include "os/move_pages.h"
#include "os/pagemap.h"
#include "os/posix_error.h"

namespace forkmark::collect {
namespace {

constexpr int kPopulateRead = 22;  // MADV_POPULATE_READ

// Drops the page tables of a shared view, and keeps its pages. A failure is harmless.
void unmap(os::Bytes view) { madvise(view.data(), view.size(), MADV_DONTNEED); }

os::Descriptor opened(os::Descriptor file, const char* call) {
  if (!file) os::throwErrno(call);
  return file;
}

}  // namespace

RemapFile::RemapFile(os::Bytes live)
    : file_(opened(os::Descriptor(memfd_create("forkmark", MFD_CLOEXEC)), "memfd_create")),
      pagemap_(opened(os::openPagemap(), "opening /proc/self/pagemap")),
      live_(live),
      frozen_(live.size(), kUnitBytes),
      spare_(live.size(), Layout::ChunkBytes),
      collapseFailed_(live.size() / Layout::ChunkBytes),
      stuck_(collapseFailed_.size()) {
  if (ftruncate(file_.get(), static_cast<off_t>(live.size())) != 0) os::throwErrno("ftruncate");
  aside_.reserve(stuck_.size());
  for (const os::Bytes view : {live_, frozen(), spare_.bytes()}) {
    if (!mapFile(view, 0, MAP_SHARED)) os::throwErrno("mmap");
  }
}

// At its limit of mappings the kernel refuses this, and a move, before it has changed anything.
bool RemapFile::mapFile(os::Bytes view, size_t offset, int flags) {
  if (os::failsByInjection("mapFile") ||
      mmap(view.data(), view.size(), PROT_READ | PROT_WRITE, flags | MAP_FIXED, file_.get(),
           static_cast<off_t>(offset)) == MAP_FAILED) {
    return false;
  }
  // A new mapping forgets its advice. A failure is harmless: no fork writes through this view.
  os::setInherited(view, false);
  return true;
}

void RemapFile::movePageTables() {
  for (size_t chunk = 0; chunk < stuck_.size(); chunk++) {
    if (stuck_[chunk]) thaw(chunk * Layout::ChunkBytes);
    if (stuck_[chunk]) os::throwErrno("mmap");
  }
  os::throwIfInjected("mremap");
  if (!os::movePages(live_, frozen())) os::throwErrno("mremap");
}

void RemapFile::freeze(const Range& range) {
  os::throwIfInjected("freeze");
  if (!mapFile(range.in(live_), range.offset, MAP_PRIVATE | MAP_NORESERVE)) os::throwErrno("mmap");
}

size_t RemapFile::writeCopiesBack(size_t chunkOffset) {
  const size_t pageBytes = os::pageBytes();
  const size_t pages = Layout::ChunkBytes / pageBytes;
  const std::byte* from = live_.data() + chunkOffset;
  std::byte* to = frozen().data() + chunkOffset;
  os::PageEntries buffer;
  const auto entries =
      os::readPagemap(pagemap_, live_.subspan(chunkOffset, Layout::ChunkBytes), buffer);
  size_t copiedBytes = 0;
  for (size_t page = 0; page < pages; page++) {
    // Without an answer every page counts as a copy: slow, but nothing is lost.
    if (!entries.empty() && !entries[page].isAnonymous()) continue;
    std::memmove(to + page * pageBytes, from + page * pageBytes, pageBytes);
    copiedBytes += pageBytes;
  }
  return copiedBytes;
}

// Moves a chunk's copies away for the pager to free. If that fails, the thaw takes twice as long.
void RemapFile::setCopiesAside(size_t chunkOffset) {
  const std::lock_guard guard(asideLock_);
  if (aside_.size() == aside_.capacity() || os::injectedFault("setAside") != 0) return;
  const long address =
      syscall(SYS_mremap, live_.data() + chunkOffset, size_t{Layout::ChunkBytes},
              size_t{Layout::ChunkBytes}, MREMAP_MAYMOVE | os::kDontUnmap, nullptr);
  if (address == -1) return;
  aside_.push_back(os::Mapping::adopt({reinterpret_cast<std::byte*>(address), Layout::ChunkBytes}));
}

void RemapFile::freeCopies() {
  while (true) {
    os::Mapping copies;  // Before the guard, so that it is unmapped outside the lock.
    const std::lock_guard guard(asideLock_);
    if (aside_.empty()) return;
    copies = std::move(aside_.back());
    aside_.pop_back();
  }
}

size_t RemapFile::thaw(size_t chunkOffset) {
  const size_t copiedBytes = writeCopiesBack(chunkOffset);
  if (copiedBytes > 0) setCopiesAside(chunkOffset);
  const Range chunk{chunkOffset, Layout::ChunkBytes};
  const bool moved =
      os::injectedFault("thaw") == 0 && os::movePages(chunk.in(frozen()), chunk.in(live_));
  stuck_[chunkOffset / Layout::ChunkBytes] =
      !moved && !mapFile(chunk.in(live_), chunkOffset, MAP_SHARED);
  return copiedBytes;
}

void RemapFile::prepare(size_t chunkOffset) {
  const Range chunk{chunkOffset, Layout::ChunkBytes};
  const os::Bytes view = chunk.in(spare_.bytes());
  os::populate(view.first(os::pageBytes()));  // An empty range cannot be collapsed.
  if (!collapse(chunkOffset)) {
    os::populate(view);
    unmap(view);
  }
  madvise(chunk.in(live_).data(), chunk.size, kPopulateRead);  // A failure is harmless.
}

bool RemapFile::collapse(size_t chunkOffset) {
  const os::Bytes view = spare_.bytes().subspan(chunkOffset, Layout::ChunkBytes);
  const bool collapsed = os::collapse(view);
  unmap(view);
  collapseFailed_[chunkOffset / Layout::ChunkBytes] = !collapsed;
  return collapsed;
}

void RemapFile::discard(size_t chunkOffset) {
  collapseFailed_[chunkOffset / Layout::ChunkBytes] = false;
  const bool isHole = os::injectedFault("giveBack") == 0 &&
                      fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                                static_cast<off_t>(chunkOffset), Layout::ChunkBytes) == 0;
  // A hole leaves private copies as they are.
  if (!isHole || stuck_[chunkOffset / Layout::ChunkBytes]) {
    std::memset(live_.data() + chunkOffset, 0, Layout::ChunkBytes);
  }
}

std::optional<uint64_t> RemapFile::residentBytes() const {
  struct stat status {};
  if (fstat(file_.get(), &status) != 0) return std::nullopt;
  return static_cast<uint64_t>(status.st_blocks) * 512;
}

// Reading a hole would fill it. No write hides over one: a private copy is made from a file's page.
os::Mapping RemapFile::copy() const {
  os::Mapping copy(live_.size(), Layout::ChunkBytes);
  os::preferHugePages(copy.bytes());
  for (off_t end = 0;;) {
    const off_t start = lseek(file_.get(), end, SEEK_DATA);
    if (start < 0 && errno == ENXIO) return copy;
    end = lseek(file_.get(), start, SEEK_HOLE);
    if (end < 0) os::throwErrno("lseek");
    std::copy(live_.begin() + start, live_.begin() + end, copy.bytes().begin() + start);
  }
}

void RemapFile::selfTest() {
  static std::mutex lock;
  static bool passed = false;
  const std::lock_guard guard(lock);
  if (passed) return;

  const os::Mapping live(kUnitBytes, kUnitBytes);
  RemapFile file(live.bytes());
  volatile char* mutator = live.as<char>();
  const volatile char* marker = file.frozen_.as<char>();
  const size_t unwritten = os::pageBytes();
  // There are two rounds, since a move works only if the kernel has rejoined the thawed chunk.
  for (char round = 1; round <= 2; round++) {
    mutator[0] = round;
    mutator[unwritten] = round;
    file.movePageTables();
    file.freeze({0, Layout::ChunkBytes});
    mutator[0] = 'w';
    if (marker[0] != round || mutator[unwritten] != round) {
      throw std::runtime_error("a private mapping did not freeze the memfd");
    }
    if (file.thaw(0) != os::pageBytes() || mutator[0] != 'w' || marker[0] != 'w') {
      throw std::runtime_error("/proc/self/pagemap did not report exactly the written page");
    }
  }
  passed = true;
}

}  // namespace forkmark::collect
