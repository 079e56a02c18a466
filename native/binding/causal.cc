#include "binding/exports.h"

namespace forkmark::binding {

void exportCausal(Napi::Env /*env*/, Napi::Object /*exports*/) {}

}  // namespace forkmark::binding
