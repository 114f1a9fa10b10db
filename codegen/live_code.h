/* Drops the definitions that nothing in a kernel's source uses. */
#ifndef SPMV_CODEGEN_LIVE_CODE_H
#define SPMV_CODEGEN_LIVE_CODE_H

#include "base/buffer.h"

/* Appends the live part of some source. Pragmas are live, and so are functions that are not private
 * to the file. So is any definition of a name that live code mentions. The comment above a
 * definition is kept or dropped with it, and a section with no live code loses its heading.
 *
 * This does not parse C in full. It relies on the templates' layout: each definition starts a
 * line. */
void keep_live_code(const char *source, struct buffer *live);

#endif
