// What the two preloaded libraries share: they add lines to the log that libgc.so.1 also writes.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace forkmark::boehm {

// The first call must come at load time, since a program may clear its environment.
inline const char* LogPath() {
  static char path[PATH_MAX];
  const char* given = path[0] == '\0' ? getenv("FORKMARK_LOG") : nullptr;
  if (given != nullptr) snprintf(path, sizeof path, "%s", given);
  return path;
}

// Keeps no descriptor for the program to trip over, and writes once, so that processes do not mix
// their lines. `format` must not print a floating-point number, whose form the locale decides.
[[gnu::format(printf, 1, 2)]] inline void LogLine(const char* format, ...) {
  const int saved_errno = errno;
  char line[1024];
  va_list values;
  va_start(values, format);
  const int length = vsnprintf(line, sizeof line, format, values);
  va_end(values);
  // A socket, such as the journal's, cannot be opened by these names.
  const int stream = strcmp(LogPath(), "/dev/stderr") == 0   ? STDERR_FILENO
                     : strcmp(LogPath(), "/dev/stdout") == 0 ? STDOUT_FILENO
                                                             : -1;
  const int log =
      stream >= 0 ? stream : open(LogPath(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (log >= 0) {
    [[maybe_unused]] const ssize_t written = write(log, line, length);
    if (log != stream) close(log);
  }
  errno = saved_errno;
}

// A size in /proc/self/status, such as "VmHWM:"; 0 if it cannot be read.
inline long long StatusBytes(const char* field) {
  char text[4096] = {};
  const int status = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
  if (status < 0) return 0;
  const ssize_t length = read(status, text, sizeof text - 1);
  close(status);
  const char* found = length > 0 ? strstr(text, field) : nullptr;
  return found == nullptr ? 0 : 1024 * strtoll(found + strlen(field), nullptr, 10);
}

}  // namespace forkmark::boehm
