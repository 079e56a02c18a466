// A library calls another's function through a slot that a relocation names. This rewrites those.
#include <link.h>
#include <sys/mman.h>

#include <algorithm>
#include <span>
#include <string_view>

#include "os/inheritance.h"
#include "snapshot/os/imports.h"

namespace forkmark::os {
namespace {

using Dynamic = ElfW(Dyn);
using Relocation = ElfW(Rela);
using Symbol = ElfW(Sym);
using Redirections = std::initializer_list<Redirection>;

class Library {
 public:
  Library(uintptr_t base, uintptr_t dynamicOffset)
      : base_(base), dynamic_(at<const Dynamic>(base + dynamicOffset)) {}

  void redirect(int tableTag, int sizeTag, Redirections redirections) const {
    if (value(tableTag) == 0) return;
    const auto* symbols = table<Symbol>(DT_SYMTAB);
    const auto* names = table<char>(DT_STRTAB);
    const std::span relocations(table<Relocation>(tableTag), value(sizeTag) / sizeof(Relocation));
    for (const Relocation& relocation : relocations) {
      const std::string_view name = names + symbols[ELF64_R_SYM(relocation.r_info)].st_name;
      const auto* found = std::ranges::find(redirections, name, &Redirection::name);
      if (found == redirections.end()) continue;
      auto* slot = at<void*>(base_ + relocation.r_offset);
      const Bytes page = coveringPages(std::as_writable_bytes(std::span(slot, 1)));
      if (mprotect(page.data(), page.size(), PROT_READ | PROT_WRITE) == 0) *slot = found->to;
    }
  }

 private:
  template <class T>
  static T* at(uintptr_t address) {
    return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr): as ELF has it
  }

  uintptr_t value(int tag) const {
    for (const Dynamic* entry = dynamic_; entry->d_tag != DT_NULL; entry++) {
      if (entry->d_tag == tag) return entry->d_un.d_val;
    }
    return 0;
  }

  // The loader makes these addresses absolute, except in a library that it cannot write to.
  template <class T>
  const T* table(int tag) const {
    const uintptr_t address = value(tag);
    return at<const T>(address < base_ ? base_ + address : address);
  }

  uintptr_t base_;
  const Dynamic* dynamic_;
};

int visit(dl_phdr_info* info, size_t /*size*/, void* data) {
  const Redirections redirections = *static_cast<Redirections*>(data);
  for (const auto& segment : std::span(info->dlpi_phdr, info->dlpi_phnum)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    const Library library(info->dlpi_addr, segment.p_vaddr);
    library.redirect(DT_JMPREL, DT_PLTRELSZ, redirections);
    library.redirect(DT_RELA, DT_RELASZ, redirections);
  }
  return 0;
}

}  // namespace

void redirectImports(Redirections redirections) { dl_iterate_phdr(visit, &redirections); }

}  // namespace forkmark::os
