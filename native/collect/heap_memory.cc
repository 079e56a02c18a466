#include "collect/heap_memory.h"

#include "mark/tracer.h"

namespace forkmark::collect {
namespace {

constexpr size_t kChunkGranules = size_t{Layout::ChunkBlocks} * Layout::BlockGranules;

size_t wholeChunks(size_t bytes) { return os::roundUp(bytes, Layout::ChunkBytes); }

uint32_t firstRefOf(uint32_t chunk) { return static_cast<uint32_t>(chunk * kChunkGranules); }

}  // namespace

HeapMemory::HeapMemory(const Geometry& geometry, os::Mapping arena, os::Sharing marksSharing)
    : geometry_(geometry),
      marksSharing_(marksSharing),
      stackSlots_(
          os::roundUp(geometry.objectChunks * kChunkGranules + mark::kStackSlack, kChunkGranules)),
      arena_(std::move(arena)),
      data_(size_t{geometry.dataChunks} * Layout::ChunkBytes, Layout::ChunkBytes),
      bitmaps_(2 * geometry.bitmapBytes()),
      scan_(geometry.blocks() * sizeof(mark::ScanEntry)),
      marks_(geometry.bitmapBytes(), 0, marksSharing),
      channel_(sizeof(mark::Channel), 0, marksSharing),
      stacks_(geometry.markThreads * stackSlots_ * sizeof(uint32_t)) {
  os::preferHugePages(data_.bytes());
  // Spawning a process forks too, and would copy the page tables of all this.
  for (const os::Mapping* mapping : {&arena_, &data_, &bitmaps_}) {
    os::setInherited(mapping->bytes(), false);
  }
}

os::Mapping HeapMemory::plainArena(const Geometry& geometry) {
  os::Mapping arena(geometry.arenaBytes(), Layout::ChunkBytes);
  os::preferHugePages(arena.bytes().first(geometry.objectBytes()));
  return arena;
}

os::Bytes HeapMemory::chunk(uint32_t index) const {
  const bool isData = index >= geometry_.objectChunks;
  const size_t inSpace = isData ? index - geometry_.objectChunks : index;
  return (isData ? data() : arena()).subspan(inSpace * Layout::ChunkBytes, Layout::ChunkBytes);
}

std::array<os::Bytes, 3> HeapMemory::bitmapsOf(uint32_t chunk) const {
  constexpr size_t kSize = kChunkGranules / 8;
  return {bitmaps().subspan(chunk * kSize, kSize),
          bitmaps().subspan(geometry_.bitmapBytes() + chunk * kSize, kSize),
          marks().subspan(chunk * kSize, kSize)};
}

bool HeapMemory::commit(uint32_t chunk) const {
  const auto parts = bitmapsOf(chunk);
  return os::commit(this->chunk(chunk)) && std::all_of(parts.begin(), parts.end(), os::commit);
}

void HeapMemory::populateBitmapsOf(uint32_t chunk) const {
  for (const os::Bytes part : bitmapsOf(chunk)) os::populate(part);
}

void HeapMemory::discardBitmapsOf(uint32_t chunk) {
  const auto [allocated, spared, marks] = bitmapsOf(chunk);
  os::discard(allocated);
  os::discard(spared);
  os::discard(marks, marksSharing_);
}

void HeapMemory::abandonData() {
  os::giveBack(data());
  data_.leak();
}

FrozenRanges HeapMemory::frozenRanges(const Extent& extent) const {
  const size_t roots = geometry_.objectBytes();
  return {{{0, size_t{extent.objectChunks} * Layout::ChunkBytes},
           {roots, wholeChunks(extent.rootCount * sizeof(uint32_t))},
           {roots + kRootBytes, wholeChunks(extent.stackHeight * sizeof(uint32_t))}}};
}

mark::Job HeapMemory::beginJob(uint32_t cycle, const Extent& extent) {
  for (mark::Word& word : channel().control) word.store(0, mark::kRelaxed);
  channel().report = {};
  channel().report.cloneBytes = -1;
  const size_t roots = geometry_.objectBytes() / sizeof(uint32_t);
  return {
      .cycle = cycle,
      .objectEnd = firstRefOf(extent.objectChunks),
      .dataBegin = firstRefOf(geometry_.objectChunks),
      .dataEnd = firstRefOf(geometry_.objectChunks + extent.dataChunks),
      .roots = {{{roots, extent.rootCount}, {roots + Layout::RootSlots, extent.stackHeight}}},
      .scan = scan_.as<mark::ScanEntry>(),
      .marks = marks_.as<mark::Word>(),
      .channel = &channel(),
      .threadCount = geometry_.markThreads,
      .stacks = stacks_.as<uint32_t>(),
      .stackSlots = stackSlots_,
  };
}

}  // namespace forkmark::collect
