// Each part of the addon adds its functions to the module's exports.
#pragma once

#include <napi.h>

namespace forkmark::binding {

template <auto kFunction>
void add(Napi::Object exports, const char* name) {
  exports[name] = Napi::Function::New<kFunction>(exports.Env(), name);
}

void exportSystem(Napi::Object exports);
void exportHeap(Napi::Object exports);
void exportSnapshot(Napi::Object exports);
void exportSampler(Napi::Object exports);
void exportCausal(Napi::Object exports);
void exportProgram(Napi::Object exports);
void exportTestHooks(Napi::Object exports);

}  // namespace forkmark::binding
