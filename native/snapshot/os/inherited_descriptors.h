// For a clone in which any code may run: no descriptor may move a parent's file offset, take its
// input or keep its connection open. Each keeps its number, since its owner will close it.
// Linux only.
#pragma once

#include <optional>
#include <string>

namespace forkmark::os {

// Standard output, standard error and `keepFd` stay. A file is opened anew at the same offset, a
// socket is severed, and the rest lead to /dev/null.
void sortInheritedDescriptors(int keepFd);

// After that. Unlike /dev/null, a severed descriptor can be polled, and fails to read or write.
void sever(int fd);

// What the descriptor was, such as "connection to 127.0.0.1:5432", if it has been severed.
std::optional<std::string> severedName(int fd);

}  // namespace forkmark::os
