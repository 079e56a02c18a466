#include "test_hooks.h"

namespace forkmark::test_hooks {

void steerMark(mark::Job& /*job*/) {}
bool endsMark(mark::Channel& /*channel*/, uint32_t& /*ticks*/, bool (*)()) { return false; }
bool skipsCopyRound() { return false; }
size_t cacheBlocks(size_t usual) { return usual; }
void runtimeForked(bool /*inClone*/) {}

}  // namespace forkmark::test_hooks
