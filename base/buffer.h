/* A growing array of bytes or text. A zeroed buffer is empty. Running out of memory is sticky, so
 * a writer appends freely and checks once, with buffer_status. */
#ifndef SPMV_BASE_BUFFER_H
#define SPMV_BASE_BUFFER_H

#include "base/common.h"
#include "spmv_jit.h"

#include <stdarg.h>
#include <string.h>

struct buffer {
  char *data;
  size_t size, capacity;
  bool failed;
};

/* Makes room for `more` bytes and a terminator. */
bool buffer_reserve(struct buffer *buffer, size_t more);

/* Adds `size` bytes for the caller to fill, or returns NULL. */
static inline void *buffer_extend(struct buffer *buffer, size_t size) {
  if (buffer->capacity - buffer->size <= size && !buffer_reserve(buffer, size))
    return NULL;
  buffer->size += size;
  return buffer->data + buffer->size - size;
}

static inline void buffer_append(struct buffer *buffer, const void *data, size_t size) {
  char *end = buffer_extend(buffer, size);
  if (end && size)
    memcpy(end, data, size);
}

/* Formats in the C locale, whatever the host program's is. */
void buffer_print(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void buffer_print_list(struct buffer *buffer, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Appends `word`, after `separator` unless the buffer is empty. */
void buffer_join(struct buffer *buffer, const char *separator, const char *word);

/* The contents as a string, which is empty after a failure. */
const char *buffer_text(const struct buffer *buffer);

spmv_status buffer_status(const struct buffer *buffer);
void buffer_free(struct buffer *buffer);

#endif
