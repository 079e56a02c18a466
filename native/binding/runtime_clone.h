#pragma once

#include <napi.h>

#include "snapshot/runtime_clone.h"

namespace forkmark::binding {

// Null for no clone.
Napi::Value handleTo(Napi::Env env, std::unique_ptr<capture::RuntimeClone> clone);

void exportRuntimeClone(Napi::Object exports);
// Adds nothing where no full clone can be made.
void exportRun(Napi::Object exports);
void exportWorkers(Napi::Object exports);

}  // namespace forkmark::binding
