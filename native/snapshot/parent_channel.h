// A full clone's end of its socket to the parent. src/snapshot/run/channel.ts has the format.
// Each call blocks, and ends the clone if the parent has gone. Linux only.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace forkmark::capture {

void openParentChannel(int fd);

// Nothing that another thread sends comes between the two parts.
void sendToParent(std::span<const uint8_t> header, std::span<const uint8_t> body);
void receiveFromParent(std::span<uint8_t> answer);

// From any thread: ends the clone, and makes the run fail with this SnapshotError.
[[noreturn]] void failRun(const char* code, const std::string& message);

}  // namespace forkmark::capture
