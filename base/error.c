#include "base/error.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local spmv_status last_status;
static _Thread_local char last_message[MESSAGE_BYTES];

void record_failure(spmv_status status, const char *format, ...) {
  char message[MESSAGE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  /* Messages quote files and names, which must not be able to drive a terminal. */
  make_printable(message);
  memcpy(last_message, message, strlen(message) + 1);
  last_status = status;
}

const char *spmv_last_error(void) { return last_message; }

spmv_status spmv_last_status(void) { return last_status; }

spmv_status spmv_set_last_error(spmv_status status, const char *message) {
  return FAIL(status, "%s", message ? message : "");
}
