/* Writes matrices and dense arrays as Matrix Market files. */
#include "base/number.h"
#include "base/output.h"
#include "files/market.h"
#include "matrix/walk.h"

#include <inttypes.h>

static void write_banner(FILE *file, const char *format, unsigned type) {
  fprintf(file, "%%%%MatrixMarket matrix %s %s general\n", format,
          type & SPMV_COMPLEX ? "complex" : "real");
}

/* A float is written with as many digits as a double, so that a reader that parses into double
 * finds the same number. */
static void write_value(FILE *file, const void *values, unsigned type, int64_t k) {
  locale_t host_locale = uselocale(c_locale());
  if (type & SPMV_COMPLEX)
    fprintf(file, "%.17g %.17g\n", real_at(values, type, 2 * k), real_at(values, type, 2 * k + 1));
  else
    fprintf(file, "%.17g\n", real_at(values, type, k));
  uselocale(host_locale);
}

spmv_status market_write_matrix(const char *path, const spmv_matrix *A) {
  struct output output;
  TRY(output_open(&output, path));
  write_banner(output.file, "coordinate", A->flags);
  fprintf(output.file, "%" PRId64 " %" PRId64 " %" PRId64 "\n", A->rows, A->cols, A->entries);
  for (struct walk w = walk_start(A); walk_next(&w) && !ferror(output.file);) {
    fprintf(output.file, "%" PRId64 " %" PRId64 " ", w.row + 1, w.column + 1);
    write_value(output.file, A->values, A->flags, w.entry);
  }
  return output_commit(&output);
}

spmv_status market_write_array(const char *path, const void *columns, int64_t rows, int64_t cols,
                               unsigned type) {
  struct output output;
  TRY(output_open(&output, path));
  write_banner(output.file, "array", type);
  fprintf(output.file, "%" PRId64 " %" PRId64 "\n", rows, cols);
  for (int64_t i = 0; i < rows * cols && !ferror(output.file); i++)
    write_value(output.file, columns, type, i);
  return output_commit(&output);
}
