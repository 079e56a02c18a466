#pragma once

namespace forkmark::libgc {

// Makes the program's calls of these pass through the collector first:
//
//   exec and its kin   The new program would inherit the clone as a child, and get its SIGCHLD.
//   prctl              A seccomp filter may kill for waiting on a clone, or for asking about
//   filters. setuid and its kin The pager shares the program's memory, and must not keep its old
//   privileges. unshare, setns     These may refuse a process that shares its memory.
//
// It rewrites the imports of the files that were loaded along with the library. Exporting the names
// would not do, since the C library often comes first in the search.
void hookCalls();

}  // namespace forkmark::libgc
