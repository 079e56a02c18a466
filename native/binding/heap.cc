#include "binding/exports.h"

namespace forkmark::binding {

void exportHeap(Napi::Env /*env*/, Napi::Object /*exports*/) {}

}  // namespace forkmark::binding
