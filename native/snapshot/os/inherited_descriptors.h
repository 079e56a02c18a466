// For a clone in which any code may run: no descriptor may move the offset at which the parent
// reads, change a file under it, take its input or keep its connection open. Each keeps its number,
// since its owner will close it. Linux only.
#pragma once

#include <optional>
#include <string>

namespace forkmark::os {

// Standard output, standard error and `keepFd` stay. So does a log. Any other file is opened anew
// at the same offset, for reading alone (guarded_files.h). A socket is severed, and the rest lead
// to /dev/null.
void sortInheritedDescriptors(int keepFd);

// After that. Unlike /dev/null, a severed descriptor can be polled, and fails to read or write.
void sever(int fd);

struct SocketAddress {
  std::string host;
  int port;
  bool isIpv6;
};

// What a descriptor was before it was severed. Only an Internet socket has addresses.
struct SeveredDescriptor {
  std::optional<SocketAddress> local;
  std::optional<SocketAddress> peer;
};

// Nothing if the descriptor has not been severed.
std::optional<SeveredDescriptor> severedDescriptor(int fd);

}  // namespace forkmark::os
