/* Decompresses a stream. gzip goes through zlib and not libarchive, because libarchive does not
 * check gzip's CRC. */
#include "files/stream.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A download is sometimes compressed twice. A limit is needed since a file can hold itself. */
enum { MOST_LAYERS = 8 };

static void fail(struct unpack_failure *failure, const char *cause, const char *detail) {
  if (failure->status)
    return;
  failure->status = SPMV_ERROR_FILE;
  if (detail)
    snprintf(failure->cause, sizeof failure->cause, "%s (%.160s)", cause, detail);
  else
    snprintf(failure->cause, sizeof failure->cause, "%s", cause);
}

void fail_for_memory(struct unpack_failure *failure) {
  if (!failure->status)
    failure->status = SPMV_ERROR_MEMORY;
}

void fail_for_damage(struct unpack_failure *failure, const char *detail) {
  fail(failure, "it is damaged or cut short", detail);
}

void fail_in_libarchive(struct unpack_failure *failure, struct archive *reader) {
  if (errno == ENOMEM || archive_errno(reader) == ENOMEM)
    fail_for_memory(failure);
  else
    fail(failure, "it is damaged, cut short, or packed in a way that is not supported",
         archive_error_string(reader));
}

/* ---- Any stream ---- */

static size_t produce(struct stream *stream, char *to, size_t size) {
  const size_t count =
      stream->ended || stream->failure->status ? 0 : stream->produce(stream, to, size);
  stream->ended |= count == 0;
  return stream->failure->status ? 0 : count;
}

/* Makes at least `wanted` bytes available. It returns false if the stream ends before that. */
static bool fill(struct stream *stream, size_t wanted) {
  while (stream->available < wanted && !stream->ended) {
    stream->next = memmove(stream->buffer, stream->next, stream->available);
    stream->available +=
        produce(stream, stream->buffer + stream->available, STREAM_BYTES - stream->available);
  }
  return stream->available >= wanted;
}

static void advance(struct stream *stream, size_t count) {
  stream->next += count;
  stream->available -= count;
}

size_t stream_read(struct stream *stream, char *to, size_t size) {
  if (!stream->available)
    return produce(stream, to, size);
  const size_t count = size < stream->available ? size : stream->available;
  memcpy(to, stream->next, count);
  advance(stream, count);
  return count;
}

la_ssize_t stream_take(struct archive *reader, void *state, const void **bytes) {
  (void)reader;
  struct stream *stream = state;
  fill(stream, 1);
  const int64_t count = (int64_t)stream->available;
  int64_t significant = count;
  while (significant && !stream->next[significant - 1])
    significant--;
  if (significant)
    stream->significant = stream->taken + significant;
  stream->taken += count;
  *bytes = stream->next;
  advance(stream, stream->available);
  return stream->failure->status ? ARCHIVE_FATAL : count;
}

void stream_drain(struct stream *stream) {
  while (stream_take(NULL, stream, &(const void *){NULL}) > 0)
    continue;
}

/* Checks that only zeros follow the first `used` bytes of the source. Anything else may be a
 * further compressed stream whose magic number is damaged, so it cannot be ignored. */
static void check_padding(struct stream *source, int64_t used) {
  while (source->significant <= used && stream_take(NULL, source, &(const void *){NULL}) > 0)
    continue;
  if (source->significant > used)
    fail_for_damage(source->failure, "other bytes follow the compressed data");
}

/* ---- The three producers ---- */

static size_t read_descriptor(struct stream *stream, char *to, size_t size) {
  const ssize_t count = TEMP_FAILURE_RETRY(read(stream->descriptor, to, size));
  if (count < 0)
    fail(stream->failure, strerror(errno), NULL);
  return count < 0 ? 0 : (size_t)count;
}

static size_t inflate_gzip(struct stream *stream, char *to, size_t size) {
  struct stream *source = stream->source;
  z_stream *inflater = &stream->inflater;
  inflater->next_out = (Bytef *)to;
  inflater->avail_out = (uInt)size;
  while (inflater->avail_out == size && !stream->failure->status) {
    const bool more = fill(source, 1);
    if (stream->between_members && (!more || *source->next != '\x1f')) {
      check_padding(source, 0);
      break;
    }
    if (stream->between_members)
      inflateReset(inflater);
    inflater->next_in = (Bytef *)source->next;
    inflater->avail_in = (uInt)source->available;
    const int result = inflate(inflater, Z_NO_FLUSH);
    advance(source, source->available - inflater->avail_in);
    stream->between_members = result == Z_STREAM_END;
    if (result == Z_MEM_ERROR)
      fail_for_memory(stream->failure);
    else if (result != Z_OK && result != Z_STREAM_END)
      fail_for_damage(stream->failure, inflater->msg ? inflater->msg : "the gzip data end early");
  }
  return size - inflater->avail_out;
}

static size_t decode_by_libarchive(struct stream *stream, char *to, size_t size) {
  errno = 0;
  const la_ssize_t count = archive_read_data(stream->decoder, to, size);
  if (count < 0)
    fail_in_libarchive(stream->failure, stream->decoder);
  else if (count == 0)
    check_padding(stream->source, archive_filter_bytes(stream->decoder, -1));
  return count < 0 ? 0 : (size_t)count;
}

/* ---- Opening ---- */

static void start_zlib(struct stream *stream) {
  enum { GZIP_WRAPPER = 16 };
  stream->produce = inflate_gzip;
  if (inflateInit2(&stream->inflater, GZIP_WRAPPER + MAX_WBITS) != Z_OK)
    fail_for_memory(stream->failure);
}

/* libarchive presents what it decompresses as an archive with one member, or none if it is empty.
 */
static void open_only_member(struct stream *stream) {
  struct archive *decoder = stream->decoder;
  int result = ARCHIVE_FATAL;
  errno = 0;
  if (archive_read_support_format_raw(decoder) == ARCHIVE_OK &&
      archive_read_support_format_empty(decoder) == ARCHIVE_OK &&
      archive_read_open(decoder, stream->source, NULL, stream_take, NULL) == ARCHIVE_OK)
    result = archive_read_next_header(decoder, &(struct archive_entry *){NULL});
  stream->ended = result == ARCHIVE_EOF;
  if (result != ARCHIVE_OK && result != ARCHIVE_EOF)
    fail_in_libarchive(stream->failure, decoder);
  else if (archive_filter_code(decoder, 0) == ARCHIVE_FILTER_NONE)
    fail_for_damage(stream->failure, "its header is not valid");
}

static void start_libarchive(struct stream *stream, enum compression compression) {
  static int (*const support[])(struct archive *) = {[BZIP2] = archive_read_support_filter_bzip2,
                                                     [XZ] = archive_read_support_filter_xz,
                                                     [ZSTD] = archive_read_support_filter_zstd};
  stream->produce = decode_by_libarchive;
  stream->decoder = archive_read_new();
  if (!stream->decoder)
    fail_for_memory(stream->failure);
  /* A warning here means that libarchive lacks the decoder, and would start a program instead. */
  else if (support[compression](stream->decoder) != ARCHIVE_OK)
    fail(stream->failure, "this libarchive was built without its decoder; unpack it first", NULL);
  else
    open_only_member(stream);
}

/* Takes over `source`, even if it fails. */
static struct stream *new_stream(struct stream *source, struct unpack_failure *failure) {
  struct stream *stream = calloc(1, sizeof *stream);
  if (!stream) {
    fail_for_memory(failure);
    stream_close(source);
    return NULL;
  }
  stream->failure = failure;
  stream->source = source;
  stream->next = stream->buffer;
  return stream;
}

struct stream *stream_open(int descriptor, const char *head, size_t size,
                           struct unpack_failure *failure) {
  struct stream *stream = new_stream(NULL, failure);
  if (!stream)
    return NULL;
  stream->produce = read_descriptor;
  stream->descriptor = descriptor;
  stream->available = size;
  memcpy(stream->buffer, head, size);
  for (int layers = 0;; layers++) {
    fill(stream, HEAD_BYTES);
    const enum compression compression = compression_of(stream->next, stream->available);
    if (compression && layers == MOST_LAYERS)
      fail(failure, "it has too many layers of compression", NULL);
    if (!compression || failure->status || !(stream = new_stream(stream, failure)))
      return stream;
    if (compression == GZIP)
      start_zlib(stream);
    else
      start_libarchive(stream, compression);
  }
}

void stream_close(struct stream *stream) {
  while (stream) {
    struct stream *source = stream->source;
    if (stream->produce == inflate_gzip)
      inflateEnd(&stream->inflater);
    archive_read_free(stream->decoder);
    free(stream);
    stream = source;
  }
}
