// A plain reading of an object's descriptor, for all but the marker's inner loop.
#pragma once

#include "libgc/heap.h"

namespace forkmark::libgc {

// Is given each word that may be a pointer.
class FieldVisitor {
 public:
  virtual void field(Address word) = 0;
  // A root may point anywhere into its object, even with interior pointers off.
  virtual void root(Address word) = 0;

  // The visitor for which one of the program's mark procedures is running, or null.
  static FieldVisitor* ofRunningProcedure() { return running_; }

 protected:
  ~FieldVisitor() = default;

  void visitFields(const Heap& heap, Address object);
  // For a descriptor with the tag kProcedure, which may also stand for a Pattern.
  void runProcedure(const Heap& heap, Address object, Descriptor descriptor);
  // Follows a descriptor with the tag kPerObject to the real one, which may take several steps.
  static Descriptor ownDescriptor(Address object, Descriptor descriptor) {
    while ((descriptor & kTagMask) == kPerObject) {
      if (static_cast<intptr_t>(descriptor) >= 0) {
        descriptor = wordAt(object + descriptor - kPerObject);
      } else {
        // On a free list, word 0 is the next free object, whose own words are zeros.
        const Address type = wordAt(object);
        descriptor = type == 0 ? 0 : wordAt(type - (descriptor + kIndirectBias - kPerObject));
      }
    }
    return descriptor;
  }

 private:
  static inline constinit FieldVisitor* running_ = nullptr;
};

}  // namespace forkmark::libgc
