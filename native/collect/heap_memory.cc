#include "collect/heap_memory.h"

#include <bit>

#include "mark/kernels.h"
#include "mark/waiting_values.h"
#include "test_hooks.h"

namespace forkmark::collect {
namespace {

constexpr size_t kChunkGranules = size_t{Layout::ChunkBlocks} * Layout::BlockGranules;

size_t wholeChunks(size_t bytes) { return os::roundUp(bytes, Layout::ChunkBytes); }

uint32_t firstRefOf(uint32_t chunk) { return static_cast<uint32_t>(chunk * kChunkGranules); }

mark::Spaces spacesOf(const Geometry& geometry, const UsedSizes& used) {
  mark::Spaces spaces{mark::Spaces::kInlineShift, {}, 0};
  if (geometry.split) spaces.shift = std::countr_zero(firstRefOf(geometry.spaceChunks()));
  for (uint32_t space = 0; space < geometry.spaceCount(); space++) {
    if (used.objectChunks[space] == 0) continue;
    spaces.end = firstRefOf(space * geometry.spaceChunks() + used.objectChunks[space]);
    spaces.ends[space] = spaces.end;
  }
  return spaces;
}

}  // namespace

HeapMemory::HeapMemory(const Geometry& geometry, os::Mapping arena, os::Sharing marksSharing)
    : geometry_(geometry),
      marksSharing_(marksSharing),
      arena_(std::move(arena)),
      numbers_(geometry.split ? os::Mapping(geometry.objectBytes(), Layout::ChunkBytes)
                              : os::Mapping()),
      data_(size_t{geometry.dataChunks} * Layout::ChunkBytes, Layout::ChunkBytes),
      bitmaps_(2 * geometry.bitmapBytes()),
      scan_(geometry.blocks() * sizeof(mark::ScanEntry)),
      marks_(geometry.bitmapBytes(), 0, marksSharing),
      channel_(sizeof(mark::Channel), 0, marksSharing),
      waiting_(wholeChunks(mark::WaitingValues::scratchBytesFor(Layout::PairWords / 2))) {
  for (uint32_t i = 0; i < geometry.markThreads; i++) worklists_.emplace_back(geometry.blocks());
  os::preferHugePages(data());
  os::preferHugePages(numbers());
  // Spawning a process forks too, and would copy the page tables of all this.
  for (const os::Mapping* mapping : {&arena_, &numbers_, &data_, &bitmaps_}) {
    os::setInherited(mapping->bytes(), false);
  }
}

os::Mapping HeapMemory::plainArena(const Geometry& geometry) {
  os::Mapping arena(geometry.arenaBytes(), Layout::ChunkBytes);
  os::preferHugePages(arena.bytes().first(geometry.objectBytes()));
  return arena;
}

ChunkParts HeapMemory::partsOf(uint32_t chunk) const {
  const bool isData = chunk >= geometry_.objectChunks;
  const bool isSplit = geometry_.split && !isData;
  const size_t bitmapBytes = kChunkGranules / 8;
  const auto bitsIn = [&](os::Bytes bitmap) {
    return bitmap.subspan(chunk * bitmapBytes, (isSplit ? Layout::GranuleWords : 1) * bitmapBytes);
  };
  ChunkParts parts{};
  parts.allocated = bitsIn(bitmaps());
  parts.spared = bitsIn(bitmaps().subspan(geometry_.bitmapBytes()));
  parts.marks = bitsIn(marks());
  if (isData) {
    const size_t inSpace = chunk - geometry_.objectChunks;
    parts.unscanned = data().subspan(inSpace * Layout::ChunkBytes, Layout::ChunkBytes);
  } else if (!isSplit) {
    parts.refs = {size_t{chunk} * Layout::ChunkBytes, Layout::ChunkBytes};
  } else {
    const size_t space = chunk / geometry_.spaceChunks();
    const size_t start = space * geometry_.spaceBytes();
    // One word of each of four chunks' granules makes a chunk.
    const size_t index = chunk % geometry_.spaceChunks() / Layout::GranuleWords;
    const auto piece = [index](size_t plane, size_t words) {
      return Range{plane + index * words * Layout::ChunkBytes, words * Layout::ChunkBytes};
    };
    parts.refs = piece(start, Layout::GranuleWords - space);
    parts.unscanned = piece(start, space).in(numbers());
    const size_t spill = start + space * geometry_.spaceBytes() / Layout::GranuleWords;
    if (parts.refs.size > 0) parts.spill = piece(spill, 1).in(numbers());
  }
  return parts;
}

void HeapMemory::abandonData() {
  os::giveBack(data());
  data_.leak();
}

FrozenRanges HeapMemory::frozenRanges(const UsedSizes& used) const {
  FrozenRanges ranges{};
  for (size_t space = 0; space < geometry_.spaceCount(); space++) {
    const size_t wordBytes =
        size_t{used.objectChunks[space]} * Layout::ChunkBytes / Layout::GranuleWords;
    ranges[space] = {space * geometry_.spaceBytes(),
                     wholeChunks(wordBytes * (Layout::GranuleWords - space))};
  }
  const size_t roots = geometry_.objectBytes();
  ranges[Layout::SplitSpaces] = {roots, wholeChunks(used.rootCount * sizeof(uint32_t))};
  ranges[Layout::SplitSpaces + 1] = {roots + kRootBytes,
                                     wholeChunks(used.stackHeight * sizeof(uint32_t))};
  ranges.back() = {roots + 2 * kRootBytes, wholeChunks(used.pairWords * sizeof(uint32_t))};
  return ranges;
}

mark::Job HeapMemory::beginJob(uint32_t cycle, const UsedSizes& used) {
  for (mark::Word& word : channel().control) word.store(0, mark::kRelaxed);
  channel().report = {};
  channel().report.cloneBytes = -1;
  const size_t roots = geometry_.objectBytes() / sizeof(uint32_t);
  mark::Job job{
      .cycle = cycle,
      .objects = spacesOf(geometry_, used),
      .dataBegin = firstRefOf(geometry_.objectChunks),
      .dataEnd = firstRefOf(geometry_.objectChunks + used.dataChunks),
      .roots = {{{roots, used.rootCount}, {roots + Layout::RootSlots, used.stackHeight}}},
      .pairs = {roots + size_t{2} * Layout::RootSlots, used.pairWords},
      .scan = scan_.as<mark::ScanEntry>(),
      .marks = marks_.as<mark::Word>(),
      .channel = &channel(),
      .threadCount = geometry_.markThreads,
      .worklists = worklists_.data(),
      .kernels = &mark::bestKernels(),
      .thresholds = {},
      .waiting = waiting_.as<std::byte>(),
  };
  test_hooks::steerMark(job);
  return job;
}

}  // namespace forkmark::collect
