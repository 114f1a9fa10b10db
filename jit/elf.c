#include "jit/elf.h"

#include "base/error.h"

#include <dlfcn.h>
#include <elf.h>

/* A view of an object's bytes. Its records are copied out, since nothing promises their alignment.
 */
struct elf {
  const char *bytes;
  Elf64_Ehdr header;
  Elf64_Shdr symbols, names;
};

static Elf64_Shdr section_at(const struct elf *elf, size_t index) {
  Elf64_Shdr section = {0};
  if (index < elf->header.e_shnum)
    memcpy(&section, elf->bytes + elf->header.e_shoff + index * sizeof section, sizeof section);
  return section;
}

static Elf64_Sym symbol_at(const struct elf *elf, size_t index) {
  Elf64_Sym symbol = {0};
  if (index < elf->symbols.sh_size / sizeof symbol)
    memcpy(&symbol, elf->bytes + elf->symbols.sh_offset + index * sizeof symbol, sizeof symbol);
  return symbol;
}

/* The table of sections is written last, so an object that has all of it was finished. */
static bool open_elf(struct elf *elf, const struct buffer *object) {
  const Elf64_Ehdr *header = &elf->header;
  *elf = (struct elf){object->data};
  if (object->size < sizeof *header)
    return false;
  memcpy(&elf->header, object->data, sizeof *header);
  if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_type != ET_REL ||
      header->e_shoff > object->size ||
      object->size - header->e_shoff != header->e_shnum * sizeof(Elf64_Shdr))
    return false;
  for (size_t i = 0; i < header->e_shnum; i++) {
    const Elf64_Shdr section = section_at(elf, i);
    if (section.sh_type != SHT_NOBITS &&
        (section.sh_offset > object->size || section.sh_size > object->size - section.sh_offset))
      return false;
    if (section.sh_type == SHT_SYMTAB)
      elf->symbols = section;
  }
  elf->names = section_at(elf, elf->symbols.sh_link);
  return elf->names.sh_type == SHT_STRTAB && elf->names.sh_size > 0 &&
         elf->bytes[elf->names.sh_offset + elf->names.sh_size - 1] == '\0';
}

spmv_status elf_check_links(const struct buffer *object, const char *function) {
  struct elf elf;
  bool defined = false;
  if (!open_elf(&elf, object))
    return FAIL(SPMV_ERROR_COMPILER, "it is not a whole object file");
  for (size_t i = 1; i < elf.symbols.sh_size / sizeof(Elf64_Sym); i++) {
    const Elf64_Sym symbol = symbol_at(&elf, i);
    const char *name =
        symbol.st_name < elf.names.sh_size ? elf.bytes + elf.names.sh_offset + symbol.st_name : "";
    if (symbol.st_shndx != SHN_UNDEF)
      defined |= strcmp(name, function) == 0;
    else if (strcmp(name, "_GLOBAL_OFFSET_TABLE_") != 0 && !dlsym(RTLD_DEFAULT, name))
      return FAIL(SPMV_ERROR_COMPILER, "it needs the symbol %.100s, which nothing defines", name);
  }
  return defined ? SPMV_OK : FAIL(SPMV_ERROR_COMPILER, "it does not define the kernel");
}

/* AArch64's branches count too, because the linker adds a stub where one cannot reach. */
static bool reaches_any_address(Elf64_Half machine, Elf64_Xword type) {
  if (machine == EM_X86_64)
    return type == R_X86_64_64;
  return type == R_AARCH64_ABS64 || type == R_AARCH64_CALL26 || type == R_AARCH64_JUMP26 ||
         type == R_AARCH64_MOVW_UABS_G0_NC || type == R_AARCH64_MOVW_UABS_G1_NC ||
         type == R_AARCH64_MOVW_UABS_G2_NC || type == R_AARCH64_MOVW_UABS_G3;
}

spmv_status elf_check_any_address(const struct buffer *object) {
  struct elf elf;
  open_elf(&elf, object);
  for (size_t i = 0; i < elf.header.e_shnum; i++) {
    const Elf64_Shdr table = section_at(&elf, i);
    if (table.sh_type != SHT_RELA || !(section_at(&elf, table.sh_info).sh_flags & SHF_ALLOC))
      continue;
    for (size_t n = 0; n < table.sh_size / sizeof(Elf64_Rela); n++) {
      Elf64_Rela relocation;
      memcpy(&relocation, elf.bytes + table.sh_offset + n * sizeof relocation, sizeof relocation);
      if (!reaches_any_address(elf.header.e_machine, ELF64_R_TYPE(relocation.r_info)))
        return FAIL(SPMV_ERROR_COMPILER,
                    "it has a relocation of type %d, which would be wrong at some addresses",
                    (int)ELF64_R_TYPE(relocation.r_info));
    }
  }
  return SPMV_OK;
}
