/* Writes files that appear whole or not at all. Each is written under a temporary name, and then
 * renamed. */
#ifndef SPMV_BASE_OUTPUT_H
#define SPMV_BASE_OUTPUT_H

#include "spmv_jit.h"

#include <limits.h>
#include <stdio.h>
#include <sys/types.h>

/* A temporary's name is the final name, then this mark, and then 16 random hexadecimal digits. */
#define OUTPUT_TEMPORARY_MARK ".part-"

/* A file that is being written. It owns its stream until it is committed or abandoned. */
struct output {
  FILE *file;
  char path[PATH_MAX];
  char temporary[PATH_MAX + 32]; /* empty for a stream or device, which is written directly */
};

/* "-" is standard output. A link to a file is followed, and an existing file keeps its permissions.
 */
spmv_status output_open(struct output *output, const char *path);

/* Whatever is at `path` will be replaced, by a new file with this mode. */
spmv_status output_open_replacing(struct output *output, const char *path, mode_t mode);

/* One of these two ends every output that was opened. */
spmv_status output_commit(struct output *output);
void output_abandon(struct output *output);

spmv_status write_file(const char *path, const void *data, size_t size);

/* Makes the folder and any missing parents. */
spmv_status make_folder(const char *path, mode_t mode);

#endif
