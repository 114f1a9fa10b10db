/* Resolves the #if lines of a template that a kernel's constants decide. */
#ifndef SPMV_CODEGEN_CONDITIONALS_H
#define SPMV_CODEGEN_CONDITIONALS_H

#include "codegen/description.h"

/* Appends the template without those lines, their dead branches, or "#pragma once".
 *
 * A conditional is left to the compiler, with all its branches, if it begins with #ifdef, #ifndef
 * or "#if defined". Any other may use only constants, numbers, !, comparisons other than !=, && and
 * ||, with no parentheses. Anything else leaves an #error in the source, and so does a name that is
 * not one of the kernel's constants, unless a dead branch holds it. */
void resolve_conditionals(const char *template, const struct kernel_description *kernel,
                          struct buffer *source);

#endif
