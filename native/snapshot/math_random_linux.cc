// A context is a row of tagged words. Three of them, side by side, serve Math.random():
//
//   a small integer   how many numbers in the cache are still unused
//   a byte array      the generator's 16 bytes of state
//   a double array    the cache, of 64 numbers
//
// The last word leads to the next older context. Their places vary with the version of V8.
#include <sys/random.h>

#include <cstdint>
#include <stdexcept>

#include "os/posix_error.h"
#include "snapshot/math_random.h"
#include "snapshot/node_exports.h"

namespace forkmark::capture {
namespace {

using Tagged = uintptr_t;

constexpr size_t kRandomStateBytes = 16;
constexpr size_t kRandomCacheLength = 64;
constexpr size_t kMostContextSlots = 1024;
// An array or a context begins with its map and its length.
constexpr size_t kArrayHeaderWords = 2;

bool isSmallInteger(Tagged value) { return static_cast<uint32_t>(value) == 0; }

// NOLINTNEXTLINE(performance-no-int-to-ptr): as V8 has it
Tagged* wordsOf(Tagged object) { return reinterpret_cast<Tagged*>(object - 1); }

// Means nothing for an object that is neither an array nor a context.
size_t lengthOf(Tagged value) {
  if ((value & 3) != 1) return 0;
  const Tagged length = wordsOf(value)[1];
  return isSmallInteger(length) ? length >> 32 : static_cast<uint32_t>(length);
}

bool areRandomSlots(const Tagged* slots) {
  return isSmallInteger(slots[0]) && slots[0] >> 32 <= kRandomCacheLength &&
         lengthOf(slots[1]) == kRandomStateBytes && lengthOf(slots[2]) == kRandomCacheLength;
}

Tagged creationContextOf(void* object) {
  // The older of the two ignores the isolate.
  void* const find = firstExportOf(
      {"_ZN2v86Object18GetCreationContextEPNS_7IsolateE", "_ZN2v86Object18GetCreationContextEv"});
  if (find == nullptr) return 0;
  return *reinterpret_cast<Tagged* (*)(void*, void*)>(find)(object, currentIsolate());
}

}  // namespace

void reseedMathRandom(void* object) {
  Tagged context = creationContextOf(object);
  const size_t length = lengthOf(context);
  const size_t end = length <= kMostContextSlots ? kArrayHeaderWords + length : 0;
  size_t at = kArrayHeaderWords;
  while (at + 3 <= end && !areRandomSlots(wordsOf(context) + at)) at++;
  if (at + 3 > end) throw std::runtime_error("this build of V8 hides the state of Math.random()");

  for (; lengthOf(context) == length; context = wordsOf(context)[end - 1]) {
    Tagged* slots = wordsOf(context) + at;
    if (!areRandomSlots(slots)) continue;
    slots[0] = 0;
    if (getrandom(wordsOf(slots[1]) + kArrayHeaderWords, kRandomStateBytes, 0) < 0) {
      os::throwErrno("getrandom");
    }
  }
}

}  // namespace forkmark::capture
