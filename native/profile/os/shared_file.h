// A file that several processes extend in turn.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace forkmark::os {

// Excludes other processes, not other threads: keep one object for each file, under a mutex.
// Failures throw std::system_error.
class SharedFile {
 public:
  // Joins the processes that have `path` open. If there are none, `initial` replaces its content.
  SharedFile(const std::string& path, std::string_view initial);
  ~SharedFile();
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;

  // Inserts `text` before `tail`, with which the file ends, and returns the new size.
  // After a failure the file is as it was.
  uint64_t insertBefore(std::string_view tail, std::string_view text);

 private:
  intptr_t handle_;
};

}  // namespace forkmark::os
