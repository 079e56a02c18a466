// Linux only.
#pragma once

namespace forkmark::capture {

// For a clone with one thread. V8's snapshot writer prints the name of each array index and WeakMap
// entry into a new buffer of 1 KiB, and keeps the whole buffer. This gives the rest of each
// one back as soon as it is printed. The file is the same.
void trimEdgeNames();

}  // namespace forkmark::capture
