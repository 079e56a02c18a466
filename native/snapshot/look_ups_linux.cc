#include <netdb.h>
#include <uv.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <string>

#include "snapshot/look_ups.h"

namespace forkmark::capture {
namespace {

constexpr const char* kPoolSizeVariable = "UV_THREADPOOL_SIZE";
constexpr long kDefaultPoolSize = 4;

// libuv lets half of its pool run look-ups, and goes on counting those of the parent's threads.
// A pool of twice the size has as much room for the clone's own. libuv reads the size at the first
// request after a fork.
void startLargerPool(uv_loop_t* loop) {
  static long size = 0;  // A clone of a clone counts the look-ups of both ancestors.
  const char* setting = getenv(kPoolSizeVariable);
  const auto saved = setting != nullptr ? std::optional<std::string>(setting) : std::nullopt;
  const long usual = saved ? std::max(std::strtol(setting, nullptr, 10), 1L) : kDefaultPoolSize;
  size = std::max(size, usual) + usual + 1;
  setenv(kPoolSizeVariable, std::to_string(size).c_str(), 1);
  static uv_work_t first;
  uv_queue_work(
      loop, &first, [](uv_work_t*) {}, nullptr);
  if (saved) {
    setenv(kPoolSizeVariable, saved->c_str(), 1);
  } else {
    unsetenv(kPoolSizeVariable);
  }
}

}  // namespace

void recoverLookUps(uv_loop_t* loop) {
  addrinfo hints{};
  hints.ai_flags = AI_ADDRCONFIG;
  addrinfo* found = nullptr;
  if (getaddrinfo("localhost", nullptr, &hints, &found) == 0) freeaddrinfo(found);
  startLargerPool(loop);
}

}  // namespace forkmark::capture
