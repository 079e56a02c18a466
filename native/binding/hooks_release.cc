#include "binding/exports.h"

void forkmark::binding::exportTestHooks(Napi::Object /*exports*/) {}
