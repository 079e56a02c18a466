#include "collect/mirror.h"

#include <cstring>

#include "layout.h"
#include "os/write_watch.h"

namespace forkmark::collect {
namespace {

os::Bytes chunkOf(os::Bytes whole, size_t index) {
  return whole.subspan(index * Layout::ChunkBytes, Layout::ChunkBytes);
}

}  // namespace

Mirror::Mirror(os::Bytes arena)
    : arena_(arena),
      copy_(arena.size(), Layout::ChunkBytes),
      filled_(arena.size() / Layout::ChunkBytes) {
  os::preferHugePages(copy_.bytes());
  os::setInherited(copy_.bytes(), false);
}

os::Bytes Mirror::chunk(size_t index) const { return chunkOf(copy_.bytes(), index); }

std::optional<size_t> Mirror::update(size_t index) {
  const os::Bytes source = chunkOf(arena_, index);
  if (!filled_[index]) {
    if (!os::everWritten(source)) return 0;
    if (!os::commit(chunk(index))) return std::nullopt;
    filled_[index] = true;
  }
  size_t copied = 0;
  os::takeWritten(source, [&](os::Bytes run) {
    std::memcpy(copy_.bytes().data() + (run.data() - arena_.data()), run.data(), run.size());
    copied += run.size();
  });
  return copied;
}

void Mirror::discard(size_t index) {
  os::takeWritten(chunkOf(arena_, index), [](os::Bytes /*run*/) {});
  os::discard(chunk(index));
  filled_[index] = false;
}

}  // namespace forkmark::collect
