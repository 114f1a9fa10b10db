/* Dropping the definitions that nothing in a kernel's source uses. */
#ifndef SPMV_CODEGEN_LIVE_CODE_H
#define SPMV_CODEGEN_LIVE_CODE_H

#include "base/buffer.h"

/* Appends the live part of some source. Functions that are not private to the file are live, and so
 * are pragmas; and then whatever defines a name that live code mentions. A definition takes the
 * comment above it along, and a section with no live code loses its heading.
 *
 * This is no parser of C. It relies on the templates' layout: each definition starts a line. */
void keep_live_code(const char *source, struct buffer *live);

#endif
