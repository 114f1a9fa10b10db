#include "base/options.h"

#include "base/text.h"

#include <stdio.h>

void log_line(const struct options *options, const char *format, ...) {
  if (!options->log)
    return;
  struct buffer line = {0};
  va_list arguments;
  va_start(arguments, format);
  buffer_print_list(&line, format, arguments);
  va_end(arguments);
  if (*buffer_text(&line))
    fprintf(stderr, "spmv-jit: %s\n", make_printable(line.data));
  buffer_free(&line);
}
