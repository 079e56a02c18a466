// A library calls another's function through a slot that a relocation names. This rewrites those.
#include <link.h>
#include <sys/mman.h>

#include <algorithm>
#include <span>
#include <string_view>

#include "os/imports.h"
#include "os/inheritance.h"
#include "os/loaded_files.h"

namespace forkmark::os {
namespace {

using Dynamic = ElfW(Dyn);
using Relocation = ElfW(Rela);
using Symbol = ElfW(Sym);
using Redirections = std::span<const Redirection>;

class Library {
 public:
  explicit Library(const dl_phdr_info& info) : base_(info.dlpi_addr) {
    for (const auto& segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
      const uintptr_t start = base_ + segment.p_vaddr;
      if (segment.p_type == PT_DYNAMIC) dynamic_ = at<const Dynamic>(start);
      if (segment.p_type != PT_GNU_RELRO) continue;
      readOnlyStart_ = start / pageBytes() * pageBytes();
      readOnlyEnd_ = (start + segment.p_memsz) / pageBytes() * pageBytes();
    }
  }

  const void* address() const { return dynamic_; }

  void redirect(int tableTag, int sizeTag, Redirections redirections) const {
    if (dynamic_ == nullptr || value(tableTag) == 0) return;
    const auto* symbols = table<Symbol>(DT_SYMTAB);
    const auto* names = table<char>(DT_STRTAB);
    const std::span relocations(table<Relocation>(tableTag), value(sizeTag) / sizeof(Relocation));
    for (const Relocation& relocation : relocations) {
      const Symbol& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      // A function that the library defines may have nothing but its name in common.
      if (symbol.st_name == 0 || symbol.st_shndx != SHN_UNDEF) continue;
      const std::string_view name = names + symbol.st_name;
      const auto found = std::ranges::find(redirections, name, &Redirection::name);
      if (found == redirections.end()) continue;
      const uintptr_t slot = base_ + relocation.r_offset;
      // Any other slot may be a variable, which the program has since given another value.
      if (tableTag == DT_JMPREL || isReadOnly(slot)) write(slot, found->to);
    }
  }

 private:
  bool isReadOnly(uintptr_t address) const {
    return address >= readOnlyStart_ && address < readOnlyEnd_;
  }

  void write(uintptr_t address, void* function) const {
    auto* slot = at<void*>(address);
    const Bytes page = coveringPages(std::as_writable_bytes(std::span(slot, 1)));
    const bool isSealed = isReadOnly(address);
    if (isSealed && mprotect(page.data(), page.size(), PROT_READ | PROT_WRITE) != 0) return;
    *slot = function;
    if (isSealed) mprotect(page.data(), page.size(), PROT_READ);
  }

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
  const Dynamic* dynamic_ = nullptr;
  // The pages that the loader made read-only once it had relocated them.
  uintptr_t readOnlyStart_ = 0;
  uintptr_t readOnlyEnd_ = 0;
};

}  // namespace

void redirectImports(Redirections redirections, const FileChoice& isChosen) {
  size_t index = 0;
  forEachLoadedFile([&](const dl_phdr_info& file) {
    if (const Library library(file); isChosen(index++, library.address())) {
      library.redirect(DT_JMPREL, DT_PLTRELSZ, redirections);
      library.redirect(DT_RELA, DT_RELASZ, redirections);
    }
    return true;
  });
}

}  // namespace forkmark::os
