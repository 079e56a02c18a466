// Two functions of V8's public API that Node-API does not wrap. They are looked up at run time, so
// the addon stays one binary for every version of Node, and still loads where they are missing.
#pragma once

namespace forkmark::os {

struct V8Interrupt {
  using Callback = void (*)(void* isolate, void* data);
  void* (*currentIsolate)();                                      // v8::Isolate::GetCurrent
  void (*request)(void* isolate, Callback callback, void* data);  // v8::Isolate::RequestInterrupt
};

// A member is null if this Node does not export it.
V8Interrupt findV8Interrupt();

}  // namespace forkmark::os
