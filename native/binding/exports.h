// Each part of the addon adds its functions to the module's exports.
#pragma once

#include <napi.h>

namespace forkmark::binding {

void exportSystem(Napi::Env env, Napi::Object exports);
void exportHeap(Napi::Env env, Napi::Object exports);
void exportSnapshot(Napi::Env env, Napi::Object exports);
void exportSampler(Napi::Env env, Napi::Object exports);
void exportCausal(Napi::Env env, Napi::Object exports);
void exportPlatform(Napi::Env env, Napi::Object exports);

}  // namespace forkmark::binding
