#include "binding/exports.h"

namespace forkmark::binding {

void exportSampler(Napi::Env /*env*/, Napi::Object /*exports*/) {}

}  // namespace forkmark::binding
