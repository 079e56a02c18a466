#include <stdexcept>

#include "profile/os/sample_signal.h"

namespace forkmark::os {

bool hasSampleSignal() { return false; }

void listenToSamples(SampleListener* /*listener*/) {
  throw std::runtime_error("Windows has no signals");
}

}  // namespace forkmark::os
