#include "solvers/rows.h"

#include "base/memory.h"
#include "base/threads/parallel.h"
#include "matrix/number.h"

#include <math.h>

/* Of the magnitudes of one row's entries. */
struct row_size {
  double largest, sum;
};

struct sizing {
  const spmv_matrix *matrix;
  struct row_size *sizes;
};

static void size_rows(void *context, int64_t first, int64_t end, int thread) {
  const struct sizing *on = context;
  const spmv_matrix A = arrays_of(on->matrix);
  (void)thread;
  for (int64_t i = first; i < end; i++) {
    struct row_size size = {0};
    for (int64_t k = row_begin(&A, i), stop = row_begin(&A, i + 1); k < stop; k++) {
      const double magnitude = magnitude_of(number_at(A.values, A.flags, k));
      size.largest = magnitude > size.largest ? magnitude : size.largest;
      size.sum += magnitude;
    }
    on->sizes[i] = size;
  }
}

static bool has_scale(struct row_size size) { return size.largest > 0 && isfinite(size.largest); }

/* Uneven rows are scaled to 1, so that W b is as large as x, and neither leaves the range. Other
 * rows meet midway, as do those so extreme that the weights themselves would leave it. */
static double common_size(const struct row_weights *weights, double least, double most,
                          double most_weight) {
  if (is_uneven(weights) && most < most_weight && least > 1 / most_weight)
    return 1;
  return least == most ? most : sqrt(least) * sqrt(most);
}

/* An empty row counts as the lightest. */
static void set_weights(struct row_weights *weights, const spmv_matrix *A,
                        const struct row_size *sizes) {
  const double most_weight = A->flags & SPMV_FLOAT ? 1e36 : 1e140;
  double least = INFINITY, most = 0;
  for (int64_t i = 0; i < A->rows; i++)
    if (has_scale(sizes[i])) {
      least = sizes[i].largest < least ? sizes[i].largest : least;
      most = sizes[i].largest > most ? sizes[i].largest : most;
    }
  if (most == 0)
    least = most = 1;
  weights->spread = most / least;
  weights->largest = common_size(weights, least, most, most_weight);
  for (int64_t i = 0; i < A->rows; i++) {
    const double weight = weights->largest / (has_scale(sizes[i]) ? sizes[i].largest : least);
    set_number(weights->of_row, A->flags, i,
               weight > most_weight       ? most_weight
               : weight < 1 / most_weight ? 1 / most_weight
                                          : weight);
  }
}

/* A sum of n products is wrong by less than n epsilon times the sum of their magnitudes. Squares
 * that have underflowed bound nothing. */
static struct norms rounding_gain(const struct row_weights *weights, const spmv_matrix *A,
                                  const struct row_size *sizes) {
  const double parts = components(A->flags), epsilon = epsilon_of_type(A->flags);
  struct norms squares = {0};
  for (int64_t i = 0; i < A->rows; i++) {
    const double gain = parts * parts * (double)row_length(A, i) * sizes[i].sum,
                 scaled = gain * weight_of(weights, A->flags, i);
    squares.plain += parts * gain * gain;
    squares.scaled += parts * scaled * scaled;
  }
  return (struct norms){isnormal(squares.plain) ? epsilon * sqrt(squares.plain) : INFINITY,
                        isnormal(squares.scaled) ? epsilon * sqrt(squares.scaled) : INFINITY};
}

/* The other entries must be lost in the second half of the diagonal's digits. */
static bool is_boundary(const spmv_matrix *A, int64_t i, struct row_size size, double negligible) {
  if (!has_scale(size) || !(size.sum - size.largest <= negligible * size.largest))
    return false;
  for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++)
    if (column_of(A, k) == i && magnitude_of(number_at(A->values, A->flags, k)) == size.largest)
      return true;
  return false;
}

/* A diagonal matrix has no interior, and so no boundary. */
static spmv_status find_special_rows(struct rows *rows, const spmv_matrix *A,
                                     const struct row_size *sizes) {
  const double negligible = sqrt(epsilon_of_type(A->flags));
  struct buffer list = {0};
  for (int32_t i = 0; i < A->rows; i++)
    if (sizes[i].sum == 0)
      buffer_append(&rows->empty, &i, sizeof i);
    else if (is_boundary(A, i, sizes[i], negligible))
      buffer_append(&list, &i, sizeof i);
  list.failed |= rows->empty.failed;
  const int64_t count = (int64_t)(list.size / sizeof *rows->boundary);
  rows->boundary = (int32_t *)list.data;
  rows->boundary_count = count < A->rows ? count : 0;
  return buffer_status(&list);
}

spmv_status rows_measure(struct rows *rows, const spmv_matrix *A, int64_t threads) {
  rows_free(rows);
  struct row_size *sizes = allocate(A->rows, sizeof *sizes);
  spmv_status status = SPMV_ERROR_MEMORY;
  if (sizes && (rows->weights.of_row = allocate(A->rows, value_size(A->flags)))) {
    parallel_ranges(A->rows, threads_for_pass(threads, A->entries), size_rows,
                    &(struct sizing){A, sizes});
    set_weights(&rows->weights, A, sizes);
    rows->rounding_gain = rounding_gain(&rows->weights, A, sizes);
    status = find_special_rows(rows, A, sizes);
  }
  free(sizes);
  return status;
}

void rows_free(struct rows *rows) {
  free(rows->weights.of_row);
  free(rows->boundary);
  buffer_free(&rows->empty);
  *rows = (struct rows){0};
}

void solve_boundary_rows(const struct rows *rows, const spmv_matrix *A, const void *b, void *x) {
  for (int64_t n = 0; n < rows->boundary_count; n++) {
    const int64_t i = rows->boundary[n];
    double complex rest = number_at(b, A->flags, i), diagonal = 0;
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++)
      if (column_of(A, k) == i)
        diagonal += number_at(A->values, A->flags, k);
      else
        rest -= number_at(A->values, A->flags, k) * number_at(x, A->flags, column_of(A, k));
    set_number(x, A->flags, i, cimag(diagonal) == 0 ? rest / creal(diagonal) : rest / diagonal);
  }
}
