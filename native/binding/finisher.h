#pragma once

#include <napi.h>

namespace forkmark::binding {

void exportFinisher(Napi::Object exports);

}  // namespace forkmark::binding
