/* The plug-in that decompresses files and opens archives. It keeps libarchive and zlib out of a
 * process until a file needs them. */
#ifndef SPMV_FILES_UNPACK_H
#define SPMV_FILES_UNPACK_H

#include "base/common.h"
#include "spmv_jit.h"

#include <string.h>

/* A file's kind is told from this many of its first bytes, which is the size of a tar header. */
enum { HEAD_BYTES = 512 };

enum compression { UNCOMPRESSED, GZIP, BZIP2, XZ, ZSTD };

static inline bool has_magic(const char *head, size_t size, size_t offset, const char *magic) {
  return size >= offset + strlen(magic) && memcmp(head + offset, magic, strlen(magic)) == 0;
}

static inline enum compression compression_of(const char *head, size_t size) {
  if (has_magic(head, size, 0, "\x1f\x8b"))
    return GZIP;
  /* Text may begin with "BZh", so the mark of the first block, or of the end, must follow. */
  if (has_magic(head, size, 0, "BZh") &&
      (has_magic(head, size, 4, "1AY&SY") || has_magic(head, size, 4, "\x17rE8P\x90")))
    return BZIP2;
  if (has_magic(head, size, 0, "\3757zXZ"))
    return XZ;
  /* pzstd begins with a skippable frame. */
  if (has_magic(head, size, 0, "(\xb5/\xfd") || has_magic(head, size, 1, "*M\x18"))
    return ZSTD;
  return UNCOMPRESSED;
}

/* The headers of tar and zip always hold a zero byte, and text never does. */
static inline bool is_plain_text(const char *head, size_t size) {
  return compression_of(head, size) == UNCOMPRESSED && !memchr(head, 0, size);
}

/* The first thing that went wrong with a file. Once it is set, every later call fails too. */
struct unpack_failure {
  spmv_status status; /* SPMV_ERROR_FILE, or SPMV_ERROR_MEMORY, which has no further cause */
  char cause[256];
};

/* One file inside a container. */
struct member {
  const char *name; /* NULL outside an archive. It lasts until the next member is asked for. */
  int64_t size;     /* -1 if it is not known in advance */
};

/* The plug-in's state for one open file. */
struct unpacker;

/* The caller looks at its `failure` after each call, before it uses the result. */
struct unpack_plugin {
  const char *version;
  /* `head` is what the caller has already read from the descriptor. The descriptor and `failure`
   * stay the caller's, and must outlive the unpacker. Any result but NULL must be closed. */
  struct unpacker *(*open)(int descriptor, const char *head, size_t size,
                           struct unpack_failure *failure);
  /* Checks the rest of the current member, and moves to the next regular file. It returns false
   * when there is none, and every checksum of the container has then been checked. */
  bool (*next_member)(struct unpacker *unpacker, struct member *member);
  /* Returns the number of bytes read, which is 0 at the member's end. */
  size_t (*read)(struct unpacker *unpacker, char *to, size_t size);
  void (*close)(struct unpacker *unpacker);
};

#endif
