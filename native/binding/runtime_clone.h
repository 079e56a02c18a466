#pragma once

#include <napi.h>

namespace forkmark::binding {

void exportRuntimeClone(Napi::Env env, Napi::Object exports);

}  // namespace forkmark::binding
