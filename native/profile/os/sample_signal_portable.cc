#include <stdexcept>

#include "profile/os/sample_signal.h"

namespace forkmark::os {

bool hasSampleSignal() { return false; }

void listenToSamples(SampleListener* /*listener*/) {
  throw std::runtime_error("only Linux counts a thread's context switches");
}

}  // namespace forkmark::os
