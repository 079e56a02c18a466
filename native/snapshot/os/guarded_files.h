// Keeps a full clone from changing a file that its parent has open for update. The parent caches
// what such a file holds, as a database does, so a change behind its back would corrupt it.
// Linux only.
//
// The clone's descriptor is read-only, so no code can write through it. The C library's calls are
// intercepted too, to name the file and to stop a change that is made by its path. A database that
// survives crashes is left whole: it writes to its log, which it keeps open, before anything else.
//
// Other programs, and calls within the C library, are stopped by change_watch.h. Where there can be
// no such watch, the clone may start no program.
#pragma once

#include <sys/stat.h>

#include <string>

namespace forkmark::os {

// The caller makes the descriptor read-only.
void guardFile(const struct stat& status, const std::string& path);

// Neither may return. Each is called on any thread, or in a child that has yet to run its program.
struct FileRefusals {
  void (*change)(const std::string& path);
  // A program would run whose changes to the file could not be seen.
  void (*unwatchedProgram)(const std::string& path);
};

// After every `guardFile`. Makes writable mappings of files private.
void enforceFileGuards(FileRefusals refusals);

}  // namespace forkmark::os
