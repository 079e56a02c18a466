#include "binding/exports.h"

namespace forkmark::binding {

void exportSnapshot(Napi::Env /*env*/, Napi::Object /*exports*/) {}

}  // namespace forkmark::binding
