#include "binding/exports.h"

void forkmark::binding::exportProgram(Napi::Object /*exports*/) {}
