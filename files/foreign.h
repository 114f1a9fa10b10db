/* Formats that people have matrices and graphs in, but that are not read. Each is named in an
 * error, with a way to convert it. */
#ifndef SPMV_FILES_FOREIGN_H
#define SPMV_FILES_FOREIGN_H

#include "base/common.h"
#include "spmv_jit.h"

struct foreign_format {
  const char *name, *conversion;
  const char *member; /* how the name of such a file ends inside an archive, or NULL */
  const char *start;  /* how such a file begins, or NULL */
  bool binary;        /* whether a zero byte comes soon, which tells the file from a table */
};

/* Each of these returns NULL if it does not know the format. `head` is the first `size` bytes of a
 * file, and a terminator follows them. */
const struct foreign_format *foreign_by_content(const char *head, size_t size);
const struct foreign_format *foreign_by_member(const char *name);

/* Records the error, and returns SPMV_ERROR_FILE. */
spmv_status refuse_foreign(const char *path, const struct foreign_format *format);

#endif
