// The exported calls that make, free and describe objects.
#include <cerrno>
#include <cstring>

#include "libgc/collector.h"

using namespace forkmark::libgc;

namespace {

unsigned knownKind(int kind) {
  const auto index = static_cast<unsigned>(kind);
  if (index >= kBuiltInKinds && index >= Locked()->heap.kinds.count()) {
    fail("an object was asked for of a kind that GC_new_kind did not make");
  }
  return index;
}

const Page* pageOf(const void* object) {
  return instance == nullptr ? nullptr : instance->heap.pages.find(addressOf(object));
}

char* copyText(const char* text, size_t length) {
  auto* copy = static_cast<char*>(allocate(length + 1, kPointerFree));
  if (copy == nullptr) {
    errno = ENOMEM;
    return nullptr;
  }
  std::memcpy(copy, text, length);
  copy[length] = 0;
  return copy;
}

// The descriptor's word pads the object too.
void* allocateTyped(size_t bytes, Descriptor descriptor) {
  if (Kinds::isOpaque(descriptor)) [[unlikely]] {
    const Lock lock;
    settings.needsMarksInPlace = "The program gives typed objects mark procedures of their own.";
  }
  void* object = allocateExactly(plus(bytes, kWordBytes), kTyped);
  if (const Page* page = pageOf(object))
    static_cast<Descriptor*>(object)[page->bytes() / kWordBytes - 1] = descriptor;
  return object;
}

}  // namespace

FORKMARK_API void* GC_malloc(size_t bytes) { return allocate(bytes, kNormal); }
FORKMARK_API void* GC_malloc_atomic(size_t bytes) { return allocate(bytes, kPointerFree); }
// No pointer keeps these alive, so they need no padding.
FORKMARK_API void* GC_malloc_uncollectable(size_t bytes) {
  return allocateExactly(bytes, kUncollectable);
}
FORKMARK_API void* GC_malloc_atomic_uncollectable(size_t bytes) {
  return allocateExactly(bytes, kPointerFreeUncollectable);
}
FORKMARK_API void* GC_generic_malloc(size_t bytes, int kind) {
  return allocate(bytes, knownKind(kind));
}
FORKMARK_API void GC_free(void* object) { deallocate(object); }

FORKMARK_API void GC_generic_malloc_many(size_t bytes, int kind, void** list) {
  allocateList(bytes, knownKind(kind), list);
}

FORKMARK_API void* GC_malloc_many(size_t bytes) {
  void* list = nullptr;
  allocateList(plus(bytes, padBytes), kNormal, &list);
  return list;
}

FORKMARK_API void* GC_realloc(void* object, size_t bytes) {
  if (object == nullptr) return allocate(bytes, kNormal);
  if (bytes == 0) {
    deallocate(object);
    return nullptr;
  }
  const Page* page = pageOf(object);
  if (page == nullptr) fail("GC_realloc was given an address that is not an object's");
  const size_t oldBytes = page->bytes();
  const unsigned kind = page->kind;
  const size_t ownBytes = oldBytes - (kind == kTyped ? kWordBytes : 0);
  if (plus(bytes, padBytes) <= ownBytes && bytes >= oldBytes / 2) {
    // What is cut off must keep nothing alive, and must be zeros if the object grows again.
    if (instance->heap.kinds[kind].zeroed)
      std::memset(static_cast<char*>(object) + bytes, 0, ownBytes - bytes);
    return object;
  }
  // Only the program knows the type of what a typed object gains, so all of it is scanned.
  void* moved = allocate(bytes, kind == kTyped ? kNormal : kind);
  if (moved == nullptr) return nullptr;
  std::memcpy(moved, object, std::min(bytes, ownBytes));
  deallocate(object);
  return moved;
}

// A slot whose size is a power of two is aligned to that, as far as a page.
FORKMARK_API void* GC_memalign(size_t alignment, size_t bytes) {
  if (alignment > kPageBytes) return GC_oom_fn(bytes);
  bytes = plus(bytes, padBytes);
  const bool isAligned = alignment <= kGranuleBytes || bytes > kLargestSlotBytes;
  return allocateExactly(isAligned ? bytes : std::bit_ceil(std::max(bytes, alignment)), kNormal);
}

FORKMARK_API int GC_posix_memalign(void** object, size_t alignment, size_t bytes) {
  if (alignment < kWordBytes || !std::has_single_bit(alignment)) return EINVAL;
  *object = GC_memalign(alignment, bytes);
  return *object == nullptr ? ENOMEM : 0;
}

FORKMARK_API char* GC_strdup(const char* text) {
  return text == nullptr ? nullptr : copyText(text, std::strlen(text));
}
FORKMARK_API char* GC_strndup(const char* text, size_t most) {
  return copyText(text, strnlen(text, most));
}

FORKMARK_API void* GC_base(void* pointer) {
  return instance == nullptr ? nullptr : pointerTo(instance->heap.baseOf(addressOf(pointer)));
}
FORKMARK_API int GC_is_heap_ptr(const void* pointer) { return pageOf(pointer) != nullptr ? 1 : 0; }
FORKMARK_API size_t GC_size(const void* object) {
  return pageOf(object) == nullptr ? 0 : pageOf(object)->bytes();
}

FORKMARK_API int GC_get_kind_and_size(const void* object, size_t* bytes) {
  if (pageOf(object) == nullptr) fail("GC_get_kind_and_size was given an address outside the heap");
  if (bytes != nullptr) *bytes = GC_size(object);
  return pageOf(object)->kind;
}

FORKMARK_API Descriptor GC_make_descriptor(const Address* bitmap, size_t words) {
  return Locked()->heap.kinds.describe(bitmap, words);
}
FORKMARK_API void* GC_malloc_explicitly_typed(size_t bytes, Descriptor descriptor) {
  return allocateTyped(bytes, descriptor);
}

FORKMARK_API void* GC_calloc_explicitly_typed(size_t count, size_t bytes, Descriptor element) {
  size_t total = 0;
  if (__builtin_mul_overflow(count, bytes, &total)) total = SIZE_MAX;
  const Descriptor descriptor = Locked()->heap.kinds.describeArray(element, bytes);
  return allocateTyped(total, descriptor);
}

// A kind's free lists are the collector's own business here, so any address will do.
FORKMARK_API void** GC_new_free_list() {
  const Lock lock;
  return new void* [kLargestSlotBytes / kGranuleBytes + 1] {};
}

FORKMARK_API unsigned GC_new_kind(void** /*lists*/, Descriptor descriptor, int addsSize,
                                  int zeroed) {
  return Locked()->heap.kinds.add({descriptor, addsSize != 0, zeroed != 0, false});
}

FORKMARK_API unsigned GC_new_proc(MarkProcedure procedure) {
  return Locked()->heap.kinds.addProcedure(procedure);
}

FORKMARK_API void* GC_mark_and_push(void* object, void* top, void* /*limit*/, void** /*source*/) {
  if (FieldVisitor* visitor = FieldVisitor::ofRunningProcedure()) {
    visitor->field(addressOf(object));
  } else if (instance != nullptr && instance->roots.isGathering()) {
    instance->roots.push({addressOf(&object), addressOf(&object + 1)}, true);
  } else {
    fail("GC_mark_and_push was called outside a mark");
  }
  return top;
}

FORKMARK_API void GC_register_displacement(size_t offset) {
  if (offset >= kPageBytes) fail("GC_register_displacement: the offset must be under 4096");
  const Locked gc;
  gc->heap.kinds.isDisplacement[offset] = true;
  if (offset >= kGranuleBytes) gc->heap.kinds.farDisplacements |= 1U << offset % kGranuleBytes;
}

// No collector here has a write barrier.
FORKMARK_API void GC_end_stubborn_change(const void* /*object*/) {}
FORKMARK_API void GC_ptr_store_and_dirty(void** field, void* value) { *field = value; }

// An object from a debugging call has no header, and is checked no more than any other.
FORKMARK_API size_t GC_get_debug_header_size() { return 0; }

FORKMARK_ALIAS(GC_malloc_ignore_off_page, GC_malloc);
FORKMARK_ALIAS(GC_malloc_stubborn, GC_malloc);
FORKMARK_ALIAS(GC_debug_malloc, GC_malloc);
FORKMARK_ALIAS(GC_debug_malloc_ignore_off_page, GC_malloc);
FORKMARK_ALIAS(GC_debug_malloc_replacement, GC_malloc);
FORKMARK_ALIAS(GC_debug_malloc_stubborn, GC_malloc);
FORKMARK_ALIAS(GC_malloc_atomic_ignore_off_page, GC_malloc_atomic);
FORKMARK_ALIAS(GC_debug_malloc_atomic, GC_malloc_atomic);
FORKMARK_ALIAS(GC_debug_malloc_atomic_ignore_off_page, GC_malloc_atomic);
FORKMARK_ALIAS(GC_debug_malloc_uncollectable, GC_malloc_uncollectable);
FORKMARK_ALIAS(GC_debug_malloc_atomic_uncollectable, GC_malloc_atomic_uncollectable);
FORKMARK_ALIAS(GC_malloc_kind, GC_generic_malloc);
FORKMARK_ALIAS(GC_malloc_kind_global, GC_generic_malloc);
FORKMARK_ALIAS(GC_generic_malloc_ignore_off_page, GC_generic_malloc);
FORKMARK_ALIAS(GC_generic_malloc_uncollectable, GC_generic_malloc);
FORKMARK_ALIAS(GC_generic_or_special_malloc, GC_generic_malloc);
FORKMARK_ALIAS(GC_debug_generic_or_special_malloc, GC_generic_malloc);
FORKMARK_ALIAS(GC_debug_free, GC_free);
FORKMARK_ALIAS(GC_debug_realloc, GC_realloc);
FORKMARK_ALIAS(GC_debug_realloc_replacement, GC_realloc);
FORKMARK_ALIAS(GC_debug_strdup, GC_strdup);
FORKMARK_ALIAS(GC_debug_strndup, GC_strndup);
FORKMARK_ALIAS(GC_malloc_explicitly_typed_ignore_off_page, GC_malloc_explicitly_typed);
FORKMARK_ALIAS(GC_new_free_list_inner, GC_new_free_list);
FORKMARK_ALIAS(GC_new_kind_inner, GC_new_kind);
FORKMARK_ALIAS(GC_new_proc_inner, GC_new_proc);
FORKMARK_ALIAS(GC_debug_register_displacement, GC_register_displacement);
FORKMARK_ALIAS(GC_change_stubborn, GC_end_stubborn_change);
FORKMARK_ALIAS(GC_debug_change_stubborn, GC_end_stubborn_change);
FORKMARK_ALIAS(GC_debug_end_stubborn_change, GC_end_stubborn_change);
FORKMARK_ALIAS(GC_noop1, GC_end_stubborn_change);
FORKMARK_ALIAS(GC_debug_ptr_store_and_dirty, GC_ptr_store_and_dirty);
