/* Inside the unpack plug-in: a stream of bytes, which come from a descriptor or from decompressing
 * another stream. A stream ends without a failure only if all of its checksums were right. */
#ifndef SPMV_FILES_STREAM_H
#define SPMV_FILES_STREAM_H

#include "files/unpack.h"

#include <archive.h>
#include <zlib.h>

enum { STREAM_BYTES = 64 << 10 };

struct stream {
  struct unpack_failure *failure; /* shared by all the streams of one file */
  struct stream *source;          /* the compressed bytes, which this stream owns; or NULL */
  size_t (*produce)(struct stream *stream, char *to, size_t size);
  bool ended;

  char *next; /* the bytes that are produced but not yet taken, which lie in `buffer` */
  size_t available;
  int64_t taken;       /* how many bytes stream_take has handed out */
  int64_t significant; /* the same, but without any zeros at their end */

  int descriptor;          /* if there is no source */
  z_stream inflater;       /* for gzip */
  bool between_members;    /* of gzip, which allows several to be joined */
  struct archive *decoder; /* for bzip2, xz and zstd */
  char buffer[STREAM_BYTES];
};

/* Returns the file's bytes with every layer of compression taken off, and with the first
 * HEAD_BYTES of them available. Close the result even after a failure; it may then be NULL. */
struct stream *stream_open(int descriptor, const char *head, size_t size,
                           struct unpack_failure *failure);
void stream_close(struct stream *stream);

/* Returns the number of bytes read, which is 0 at the end or after a failure. */
size_t stream_read(struct stream *stream, char *to, size_t size);

/* Reads and drops all that is left. */
void stream_drain(struct stream *stream);

/* A read callback for libarchive. It lends the next bytes of the stream until the next call. */
la_ssize_t stream_take(struct archive *reader, void *stream, const void **bytes);

/* Each of these records a failure, unless one is already recorded. Set errno to 0 before the call
 * to libarchive, since some of its decoders show only by errno that they ran out of memory. */
void fail_for_memory(struct unpack_failure *failure);
void fail_for_damage(struct unpack_failure *failure, const char *detail);
void fail_in_libarchive(struct unpack_failure *failure, struct archive *reader);

#endif
