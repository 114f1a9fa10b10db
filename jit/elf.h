/* Checks an ELF object before it is cached or linked. The object may be for any architecture. */
#ifndef SPMV_JIT_ELF_H
#define SPMV_JIT_ELF_H

#include "base/buffer.h"

/* Fails unless the object is whole, defines `function`, and needs no symbol that this process
 * lacks. The message is a clause that begins with "it". */
spmv_status elf_check_links(const struct buffer *object, const char *function);

/* The object must have passed the check above. This fails if it refers from one section to another
 * by an offset of 32 bits or fewer. LLVM before version 17 may load two sections any distance
 * apart, and then silently truncates such an offset. */
spmv_status elf_check_any_address(const struct buffer *object);

#endif
