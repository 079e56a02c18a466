#include "binding/runtime_clone.h"

namespace forkmark::binding {

void exportRun(Napi::Object /*exports*/) {}

}  // namespace forkmark::binding
