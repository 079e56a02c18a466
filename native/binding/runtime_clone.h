#pragma once

#include <napi.h>

namespace forkmark::binding {

void exportRuntimeClone(Napi::Object exports);

}  // namespace forkmark::binding
