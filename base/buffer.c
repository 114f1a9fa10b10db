#include "base/buffer.h"

#include "base/error.h"
#include "base/number.h"

#include <stdio.h>
#include <stdlib.h>

bool buffer_reserve(struct buffer *buffer, size_t more) {
  if (buffer->failed)
    return false;
  if (buffer->capacity - buffer->size > more)
    return true;
  size_t capacity = buffer->size + buffer->size / 2 + more + 64;
  char *data = realloc(buffer->data, capacity);
  if (!data) {
    buffer->failed = true;
    return false;
  }
  buffer->data = data;
  buffer->capacity = capacity;
  return true;
}

void buffer_print_list(struct buffer *buffer, const char *format, va_list arguments) {
  locale_t host_locale = uselocale(c_locale());
  va_list again;
  va_copy(again, arguments);
  size_t length = (size_t)vsnprintf(NULL, 0, format, again);
  va_end(again);
  char *end = buffer_extend(buffer, length);
  if (end)
    vsnprintf(end, length + 1, format, arguments);
  uselocale(host_locale);
}

void buffer_print(struct buffer *buffer, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  buffer_print_list(buffer, format, arguments);
  va_end(arguments);
}

void buffer_join(struct buffer *buffer, const char *separator, const char *word) {
  buffer_print(buffer, "%s%s", buffer->size ? separator : "", word);
}

const char *buffer_text(const struct buffer *buffer) {
  if (!buffer->data || buffer->failed)
    return "";
  buffer->data[buffer->size] = '\0';
  return buffer->data;
}

spmv_status buffer_status(const struct buffer *buffer) {
  return buffer->failed ? FAIL(SPMV_ERROR_MEMORY, "there is not enough memory") : SPMV_OK;
}

void buffer_free(struct buffer *buffer) {
  free(buffer->data);
  *buffer = (struct buffer){0};
}
