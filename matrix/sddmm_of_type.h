/* Defines the sampled dense product for one type of value. The file that includes this defines
 * FLAGS as the type's flags, and NAME as the name to give the function. */
#include "matrix/sddmm.h"

#if FLAGS & 1
typedef float real;
#else
typedef double real;
#endif
enum { PARTS = FLAGS & SPMV_COMPLEX ? 2 : 1, LANES = 32 / sizeof(real) };
typedef real lanes __attribute__((vector_size(32), aligned(sizeof(real)), may_alias));

/* result = u . conj(v), where each has `length` reals. The order of the sum is fixed. */
INLINE void dot(const real *u, const real *v, int64_t length, real *result) {
  real re = 0, im = 0;
  int64_t at = 0;
  if (length >= LANES) {
    lanes sums = {0};
    for (; at + LANES <= length; at += LANES)
      sums += *(const lanes *)(u + at) * *(const lanes *)(v + at);
    const real *sum = (const real *)&sums;
    re = (sum[0] + sum[2]) + (sum[1] + sum[3]);
    if (LANES == 8)
      re += (sum[LANES - 4] + sum[LANES - 2]) + (sum[LANES - 3] + sum[LANES - 1]);
  }
  for (; at < length; at++)
    re += u[at] * v[at];
  result[0] = re;
  if (PARTS == 2) {
    for (at = 0; at < length; at += 2)
      im += u[at + 1] * v[at] - u[at] * v[at + 1];
    result[1] = im;
  }
}

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
__attribute__((target_clones("avx2", "default")))
#endif
static void
sample(const struct sddmm *given, int64_t begin, int64_t end) {
  const struct sddmm on = *given;
  const spmv_matrix *A = on.pattern;
  const size_t size = index_size(A->flags);
  const int base = index_base(A->flags);
  /* A line is a row of CSR, or a column of CSC. */
  const spmv_matrix lines = {.flags = A->flags,
                             .rows = A->format == FORMAT_CSR ? A->rows : A->cols,
                             .offsets = A->offsets};
  const void *rows = A->row_indices, *columns = A->columns;
  int64_t line = A->format == FORMAT_COO ? 0 : row_of_entry(&lines, begin);
  for (int64_t k = begin; k < end; line++)
    for (const int64_t stop = A->format == FORMAT_COO ? end
                                                      : smaller(end, row_begin(&lines, line + 1));
         k < stop; k++) {
      const int64_t i = rows ? integer_at(rows, size, k) - base : line,
                    j = columns ? integer_at(columns, size, k) - base : line;
      dot((const real *)on.U + i * on.ldu * PARTS, (const real *)on.V + j * on.ldv * PARTS,
          on.vectors * PARTS, (real *)on.values + k * PARTS);
    }
}

void NAME(void *context, int64_t begin, int64_t end, int thread) {
  (void)thread;
  sample(context, begin, end);
}
