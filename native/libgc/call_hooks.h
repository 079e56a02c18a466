#pragma once

namespace forkmark::libgc {

// Makes some of the program's calls pass through the collector, which first ends its children.
//
// After exec, the new program would inherit the clone and get its SIGCHLD. After prctl has
// installed a seccomp filter, waiting for a clone may be fatal. The pager shares the program's
// memory, so it must not keep the privileges that setuid drops, and it would make unshare and setns
// fail.
//
// This rewrites the imports of the files that were loaded along with the library. Exporting the
// names would not do, since the C library often comes first in the search.
void hookCalls();
// The same for the files that have been loaded since, from glibc 2.35 on. Call it before starting
// a child.
void hookCallsOfNewFiles();

}  // namespace forkmark::libgc
