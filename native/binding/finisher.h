#pragma once

#include <napi.h>

namespace forkmark::binding {

void exportFinisher(Napi::Env env, Napi::Object exports);

}  // namespace forkmark::binding
