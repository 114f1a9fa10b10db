#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* The linker sends memory_limit here, so that large sizes are refused and not waited for. */
double __wrap_memory_limit(void) { return 4e6; } /* NOLINT(bugprone-reserved-identifier) */

void disprove(const char *condition, const char *file, int line) {
  fprintf(stderr, "%s:%d: %s is false; the last error is: %s\n", file, line, condition,
          spmv_last_error());
  abort();
}

const char *as_file(const uint8_t *data, size_t size) {
  static int descriptor = -1;
  static char path[32];
  if (descriptor < 0)
    descriptor = memfd_create("input", 0);
  expect(ftruncate(descriptor, 0) == 0 && pwrite(descriptor, data, size, 0) == (ssize_t)size);
  snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  return path;
}

const char *as_text(const uint8_t *data, size_t size) {
  static char *text;
  free(text);
  text = strndup((const char *)data, size); /* exactly as long, so that an overrun is seen */
  expect(text);
  return text;
}

void expect_matrix_or_error(const spmv_matrix *A) {
  if (!A) {
    expect(spmv_last_status() != SPMV_OK && *spmv_last_error());
    expect(!strpbrk(spmv_last_error(), "\n\r\033"));
  } else {
    spmv_matrix *again = spmv_matrix_csr(A->rows, A->cols, A->offsets, A->columns, A->values,
                                         A->flags & ~(unsigned)SPMV_COPY);
    expect(again && again->entries == A->entries && again->longest == A->longest);
    spmv_matrix_free(again);
    for (int64_t i = 0; i < A->rows; i++)
      for (int64_t k = row_begin(A, i) + 1; k < row_begin(A, i + 1); k++)
        expect(column_of(A, k - 1) <= column_of(A, k));
  }
  spmv_set_last_error(SPMV_OK, "");
}
