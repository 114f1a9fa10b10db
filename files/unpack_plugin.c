/* The unpack plug-in's table: the members of a tar or zip archive, read by libarchive from a
 * decompressed stream. A stream of text counts as one member with no name. */
#include "files/stream.h"

#include <archive_entry.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

struct unpacker {
  struct stream *stream;
  struct archive *archive; /* NULL if the stream is text */
  bool in_member;          /* whether a member has been begun, and its checksum is still to come */
  bool ended;
};

static la_int64_t seek(struct archive *reader, void *state, la_int64_t offset, int whence) {
  (void)reader;
  struct stream *stream = state;
  offset -= whence == SEEK_CUR ? (la_int64_t)stream->available : 0;
  stream->available = 0;
  stream->ended = false;
  const off_t position = lseek(stream->descriptor, offset, whence);
  return position < 0 ? ARCHIVE_FATAL : position;
}

static void open_archive(struct unpacker *unpacker) {
  enum { TAR_MAGIC_OFFSET = 257 };
  struct stream *stream = unpacker->stream;
  struct archive *archive = unpacker->archive = archive_read_new();
  if (!archive) {
    fail_for_memory(stream->failure);
    return;
  }
  /* A zip's directory is at its end, and is used if it can be reached. */
  if (!stream->source && lseek(stream->descriptor, 0, SEEK_CUR) == (off_t)stream->available)
    archive_read_set_seek_callback(archive, seek);
  /* Data that is not an archive is passed on as it is, so that the reader of lines can say what is
   * wrong with it. But data that has tar's magic number must have a valid header. */
  const bool tar = has_magic(stream->next, stream->available, TAR_MAGIC_OFFSET, "ustar");
  errno = 0;
  if (archive_read_support_format_tar(archive) || archive_read_support_format_zip(archive) ||
      (!tar && archive_read_support_format_raw(archive)) ||
      archive_read_open(archive, stream, NULL, stream_take, NULL))
    fail_in_libarchive(stream->failure, archive);
}

static void close_unpacker(struct unpacker *unpacker) {
  archive_read_free(unpacker->archive);
  stream_close(unpacker->stream);
  free(unpacker);
}

static struct unpacker *open_unpacker(int descriptor, const char *head, size_t size,
                                      struct unpack_failure *failure) {
  struct unpacker *unpacker = calloc(1, sizeof *unpacker);
  if (!unpacker) {
    fail_for_memory(failure);
    return NULL;
  }
  struct stream *stream = unpacker->stream = stream_open(descriptor, head, size, failure);
  if (!failure->status &&
      !is_plain_text(stream->next, (size_t)smaller((int64_t)stream->available, HEAD_BYTES)))
    open_archive(unpacker);
  return unpacker;
}

static bool is_format(struct archive *archive, int format) {
  return (archive_format(archive) & ARCHIVE_FORMAT_BASE_MASK) == format;
}

/* Reads the rest of the member, since skipping it would leave a zip's CRC unchecked. */
static void finish_member(struct unpacker *unpacker) {
  int result = ARCHIVE_OK;
  errno = 0;
  while (result == ARCHIVE_OK)
    result = archive_read_data_block(unpacker->archive, &(const void *){NULL}, &(size_t){0},
                                     &(la_int64_t){0});
  if (result != ARCHIVE_EOF)
    fail_in_libarchive(unpacker->stream->failure, unpacker->archive);
}

/* Returns NULL at the end of the archive, or after a failure. */
static struct archive_entry *next_entry(struct unpacker *unpacker) {
  struct archive *archive = unpacker->archive;
  struct unpack_failure *failure = unpacker->stream->failure;
  struct archive_entry *entry = NULL;
  if (unpacker->in_member)
    finish_member(unpacker);
  if (failure->status)
    return NULL;
  errno = 0;
  /* A warning is about a name that the locale cannot spell, or some such detail. A tar header
   * with a wrong checksum gives ARCHIVE_RETRY, which would pass over the member. */
  const int result = archive_read_next_header(archive, &entry);
  if (result == ARCHIVE_OK || result == ARCHIVE_WARN) {
    /* A member that is empty or encrypted has nothing that can be checked. */
    const bool empty = archive_entry_size_is_set(entry) && archive_entry_size(entry) == 0;
    unpacker->in_member = !empty && !archive_entry_is_encrypted(entry);
    return entry;
  }
  if (result != ARCHIVE_EOF)
    fail_in_libarchive(failure, archive);
  else if (is_format(archive, ARCHIVE_FORMAT_TAR) &&
           archive_filter_bytes(archive, 0) == archive_read_header_position(archive))
    fail_for_damage(failure, "the tar archive has no end marker");
  return NULL;
}

static bool next_regular_file(struct unpacker *unpacker, struct member *member) {
  struct archive_entry *entry = NULL;
  do
    entry = next_entry(unpacker);
  while (entry && (archive_entry_filetype(entry) != AE_IFREG || !archive_entry_pathname(entry)));
  if (entry && !is_format(unpacker->archive, ARCHIVE_FORMAT_RAW))
    *member = (struct member){archive_entry_pathname(entry),
                              archive_entry_size_is_set(entry) ? archive_entry_size(entry) : -1};
  return entry;
}

static bool next_member(struct unpacker *unpacker, struct member *member) {
  *member = (struct member){NULL, -1};
  if (unpacker->ended)
    return false;
  if (unpacker->archive) {
    unpacker->ended = !next_regular_file(unpacker, member);
  } else {
    unpacker->ended = unpacker->in_member || !unpacker->stream->available;
    unpacker->in_member = true;
  }
  /* A compressed stream's checksum comes after the archive's own end. */
  if (unpacker->ended && unpacker->stream->source)
    stream_drain(unpacker->stream);
  return !unpacker->ended;
}

static size_t read_member(struct unpacker *unpacker, char *to, size_t size) {
  if (unpacker->ended || unpacker->stream->failure->status)
    return 0;
  if (!unpacker->archive)
    return stream_read(unpacker->stream, to, size);
  errno = 0;
  const la_ssize_t count = archive_read_data(unpacker->archive, to, size);
  if (count < 0)
    fail_in_libarchive(unpacker->stream->failure, unpacker->archive);
  return count < 0 ? 0 : (size_t)count;
}

__attribute__((visibility("default"))) const struct unpack_plugin spmv_jit_plugin = {
    SPMV_JIT_VERSION, open_unpacker, next_member, read_member, close_unpacker};
