#include "libgc/fields.h"

namespace forkmark::libgc {

void FieldVisitor::visitFields(const Heap& heap, Address object) {
  const Page& page = *heap.pages.find(object);
  const Kind& kind = heap.kinds[page.kind];
  const Descriptor descriptor =
      ownDescriptor(object, kind.descriptor + (kind.addsSize ? page.bytes() : 0));
  if ((descriptor & kTagMask) == kLength) {
    for (size_t at = 0; at + kWordBytes <= descriptor; at += kWordBytes) field(wordAt(object + at));
  } else if ((descriptor & kTagMask) == kBitmap) {
    for (size_t word = 0; word < 62; word++) {
      if ((descriptor >> (63 - word) & 1) != 0) field(wordAt(object + word * kWordBytes));
    }
  } else {
    runProcedure(heap, object, descriptor);
  }
}

void FieldVisitor::runProcedure(const Heap& heap, Address object, Descriptor descriptor) {
  const size_t argument = Kinds::argumentIn(descriptor);
  if (Kinds::procedureIn(descriptor) == Kinds::kPatternProcedure) {
    const auto& [isPointer, repeats] = heap.kinds.pattern(argument);
    const size_t words = heap.pages.find(object)->bytes() / kWordBytes;
    for (size_t i = 0; i < (repeats ? words : std::min(words, isPointer.size())); i++) {
      if (isPointer[i % isPointer.size()]) field(wordAt(object + i * kWordBytes));
    }
  } else if (const MarkProcedure procedure = heap.kinds.procedure(Kinds::procedureIn(descriptor))) {
    running_ = this;
    // A procedure only hands the two stack pointers back to GC_mark_and_push, which ignores them.
    procedure(pointerTo<Address>(object), this, this + 1, argument);
    running_ = nullptr;
  }
}

}  // namespace forkmark::libgc
