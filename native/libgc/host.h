// What the process's surroundings allow. Boehm neither forks nor starts bare threads, so a program
// that is right under it may live where those are fatal, or would spoil something of its own.
#pragma once

#include <cstddef>

namespace forkmark::libgc::host {

// When the collector starts.
void start();

// Whether the program has put itself under a seccomp filter. Such a filter may allow only what the
// program was seen to call under Boehm, so the collector then makes no call that it can do without.
bool isSandboxed();
void noteSandbox();

// A sentence that says why no clone or pager may be made now, or null.
const char* whyNoChildren();

// How many threads a mark that is worth several should have. A clone leaves the program a core.
size_t markerCount(bool inClone);

}  // namespace forkmark::libgc::host
