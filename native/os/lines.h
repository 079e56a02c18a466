// POSIX only.
#pragma once

#include <fcntl.h>

#include <array>
#include <span>
#include <string_view>

#include "os/descriptor.h"

namespace forkmark::os {

// Visits each line of one of the kernel's files, cut to 512 characters. False if the file is empty
// or cannot be read to its end. Async-signal-safe.
template <class Visit>
bool forEachLine(const char* path, const Visit& visit) {
  const Descriptor file(open(path, O_RDONLY | O_CLOEXEC));
  std::array<char, 2048> piece;
  std::array<char, 512> line;
  size_t length = 0;
  bool anyLine = false;
  ssize_t got = 0;
  while (file && (got = read(file.get(), piece.data(), piece.size())) > 0) {
    for (const char each : std::span(piece).first(got)) {
      if (each == '\n') {
        visit(std::string_view(line.data(), std::exchange(length, 0)));
        anyLine = true;
      } else if (length < line.size()) {
        line[length++] = each;
      }
    }
  }
  return anyLine && got == 0;
}

}  // namespace forkmark::os
