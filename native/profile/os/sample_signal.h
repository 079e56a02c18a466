// Listens in on the signal with which V8's profiler takes a thread's stack.
#pragma once

namespace forkmark::os {

// Called inside the signal handler, so it must be async-signal-safe.
class SampleListener {
 public:
  virtual void sampled(bool asleep) = 0;

 protected:
  ~SampleListener() = default;
};

bool hasSampleSignal();

// Sets the calling thread's listener, or with null removes it. V8 must already be sampling.
// Throws std::runtime_error unless hasSampleSignal().
void listenToSamples(SampleListener* listener);

}  // namespace forkmark::os
