#include "collect/mirror.h"

#include <cstring>

namespace forkmark::collect {

Mirror::Mirror(os::Bytes arena)
    : arena_(arena),
      copy_(os::watchableMapping(arena.size(), Layout::ChunkBytes)),
      chunks_(arena.size() / Layout::ChunkBytes) {
  os::preferHugePages(copy_.bytes());
  os::setInherited(copy_.bytes(), false);
  try {
    watch_ = os::watchWrites(arena);
  } catch (const std::exception& refusal) {
    whyUnwatched_ = refusal.what();
  }
}

void Mirror::include(const Range& range) {
  forEachPiece(range, [this](const Range& piece) {
    Chunk leftOut = Chunk::kLeftOut;
    stateAt(piece.offset).compare_exchange_strong(leftOut, Chunk::kIncluded);
  });
}

std::optional<size_t> Mirror::update(const Range& range, Update kind) {
  const size_t end = range.offset + range.size;
  size_t copied = 0;
  // Each run of included chunks takes one call to the OS.
  for (size_t first = range.offset, at = first; first < end; first = at += Layout::ChunkBytes) {
    for (; at < end && stateAt(at) != Chunk::kLeftOut; at += Layout::ChunkBytes) {
      if (stateAt(at) == Chunk::kCommitted) continue;
      if (!os::commit(bytes().subspan(at, Layout::ChunkBytes))) return std::nullopt;
      stateAt(at) = Chunk::kCommitted;
    }
    if (at > first) copied += copyWritten(arena_.subspan(first, at - first), kind);
  }
  return copied;
}

size_t Mirror::copyWritten(os::Bytes source, Update kind) {
  size_t copied = 0;
  const auto copy = [&](os::Bytes run) {
    std::memcpy(bytes().data() + (run.data() - arena_.data()), run.data(), run.size());
    copied += run.size();
  };
  // The callback goes by reference, so that nothing is allocated and nothing can throw.
  if (!watch_) {
    copy(source);
  } else if (kind == Update::kLast) {
    watch_->takeLast(source, std::cref(copy));
  } else {
    watch_->take(source, std::cref(copy));
  }
  return copied;
}

bool Mirror::tradePages() {
  const auto copy = [this](os::Bytes from, os::Bytes to) {
    forEachPiece({0, arena_.size()}, [&](const Range& piece) {
      if (stateAt(piece.offset) == Chunk::kLeftOut) return;
      std::memcpy(piece.in(to).data(), piece.in(from).data(), piece.size);
    });
  };
  return watch_->tradePages(bytes(), std::cref(copy));
}

void Mirror::discard(const Range& piece) {
  os::discard(piece.in(bytes()));
  stateAt(piece.offset) = Chunk::kLeftOut;
}

}  // namespace forkmark::collect
