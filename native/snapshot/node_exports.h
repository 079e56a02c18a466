// Functions of Node and V8 that Node-API lacks, by their mangled names. POSIX only.
#pragma once

#include <dlfcn.h>

#include <initializer_list>
#include <stdexcept>
#include <string>

namespace forkmark::capture {

// For a name that differs between versions. Null if this one has none of them.
inline void* firstExportOf(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (void* address = dlsym(RTLD_DEFAULT, name)) return address;
  }
  return nullptr;
}

template <class Function>
Function* exportOfNode(const char* name) {
  void* address = firstExportOf({name});
  if (address == nullptr) {
    throw std::runtime_error(std::string("this build of Node does not export ") + name);
  }
  return reinterpret_cast<Function*>(address);
}

inline void* currentIsolate() { return exportOfNode<void*()>("_ZN2v87Isolate10GetCurrentEv")(); }

}  // namespace forkmark::capture
