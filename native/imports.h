// Replaces a function for one loaded library alone, by changing the slot through which that library calls it.
#pragma once
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <map>

namespace wb {

// It does nothing if the library does not import the function.
inline void replaceImport(void* library, const char* name, void* replacement) {
  link_map* loaded;
  if (dlinfo(library, RTLD_DI_LINKMAP, &loaded)) return;
  // The loader has made these addresses absolute.
  std::map<Elf64_Sxword, Elf64_Addr> dynamic;
  for (const Elf64_Dyn* entry = loaded->l_ld; entry->d_tag != DT_NULL; entry++) dynamic[entry->d_tag] = entry->d_un.d_ptr;
  const auto* slots = reinterpret_cast<const Elf64_Rela*>(dynamic[DT_JMPREL]);
  const auto* symbols = reinterpret_cast<const Elf64_Sym*>(dynamic[DT_SYMTAB]);
  const auto* names = reinterpret_cast<const char*>(dynamic[DT_STRTAB]);
  for (size_t i = 0; i < dynamic[DT_PLTRELSZ] / sizeof *slots; i++) {
    if (strcmp(names + symbols[ELF64_R_SYM(slots[i].r_info)].st_name, name)) continue;
    const Elf64_Addr slot = loaded->l_addr + slots[i].r_offset;
    if (mprotect(reinterpret_cast<void*>(slot - slot % getpagesize()), 1, PROT_READ | PROT_WRITE) == 0)
      *reinterpret_cast<void**>(slot) = replacement;
  }
}

}  // namespace wb
