#include "solvers/grid/grid.h"

#include "base/error.h"
#include "base/memory.h"
#include "matrix/walk.h"

#include <inttypes.h>

enum { REDUCED_POINTS = 19 };

static double value_at(const spmv_matrix *A, int64_t k) { return ((const double *)A->values)[k]; }

static void locate(const struct grid *grid, int64_t i, int64_t at[3]) {
  uint32_t line = (uint32_t)i / (uint32_t)grid->side[0];
  at[0] = i - line * grid->side[0];
  at[1] = line % (uint32_t)grid->side[1];
  at[2] = line / (uint32_t)grid->side[1];
}

/* Point i's row of S, or -1 if it is red. */
static int64_t black_row(const struct grid *grid, int64_t i) {
  int64_t at[3];
  locate(grid, i, at);
  int64_t number = at[0] * grid->stride[0] + at[1] * grid->stride[1] + at[2] * grid->stride[2];
  return number % 2 ? grid->margin + number / 2 : -1;
}

/* A grid's entries lie at three distances from the diagonal: 1, the first side, and the product of
 * the first two sides. The sides are read from the smallest two distances above 1. */
static spmv_status guess_sides(const spmv_matrix *A, int64_t side[3]) {
  int64_t near = A->rows, far = A->rows;
  for (struct walk w = walk_start(A); walk_next(&w);) {
    int64_t distance = llabs(w.column - w.row);
    if (distance <= 1 || distance == near || value_at(A, w.entry) == 0)
      continue;
    far = smaller(far, larger(near, distance));
    near = smaller(near, distance);
  }
  if (A->rows == 0 || far % near || A->rows % far)
    return FAIL(SPMV_ERROR_MATRIX, "the matrix is not that of a 5- or 7-point grid: no grid has "
                                   "its diagonals; use cg or bicgstab");
  side[0] = near;
  side[1] = far / near;
  side[2] = A->rows / far;
  return SPMV_OK;
}

static spmv_status check_entries(struct grid *grid) {
  const spmv_matrix *A = grid->matrix;
  for (struct walk w = walk_start(A); walk_next(&w);) {
    int64_t from[3], to[3];
    locate(grid, w.row, from);
    locate(grid, w.column, to);
    if (w.row == w.column)
      grid->diagonal[w.row] += value_at(A, w.entry);
    else if (llabs(from[0] - to[0]) + llabs(from[1] - to[1]) + llabs(from[2] - to[2]) != 1 &&
             value_at(A, w.entry) != 0)
      return FAIL(SPMV_ERROR_MATRIX,
                  "the matrix is not that of a 5- or 7-point grid: entry (%" PRId64 ", %" PRId64
                  "), counting from 1, joins points that are not neighbours on %" PRId64 "x%" PRId64
                  "x%" PRId64 "; give the right grid, or use cg or bicgstab",
                  w.row + 1, w.column + 1, grid->side[0], grid->side[1], grid->side[2]);
  }
  for (int64_t i = 0; i < A->rows; i++)
    if (grid->diagonal[i] == 0)
      return FAIL(SPMV_ERROR_MATRIX,
                  "the reduction divides by the diagonal, which is zero in row %" PRId64
                  ", counting from 1; use bicgstab",
                  i + 1);
  return SPMV_OK;
}

/* Chooses the order of the axes and pads the inner ones, which fixes the shape of S. */
static void number_points(struct grid *grid, bool for_band) {
  int ordering[3] = {0, 1, 2};
  for (int i = 0; for_band && i < 3; i++)
    if (grid->side[ordering[i % 2]] > grid->side[ordering[i % 2 + 1]]) {
      int held = ordering[i % 2];
      ordering[i % 2] = ordering[i % 2 + 1];
      ordering[i % 2 + 1] = held;
    }
  int64_t stride = 1, last = 0;
  for (int i = 0; i < 3; i++) {
    grid->stride[ordering[i]] = stride;
    last += (grid->side[ordering[i]] - 1) * stride;
    if (grid->side[ordering[i]] > 1)
      grid->reach = stride;
    stride *= grid->side[ordering[i]] | 1;
  }
  grid->margin = for_band ? 0 : round_up(grid->reach + 8, 8);
  grid->rows = (last + 1) / 2 + 2 * grid->margin;
}

spmv_status grid_find(struct grid *grid, const spmv_matrix *A, const int64_t sides[3],
                      bool for_band) {
  *grid = (struct grid){A, {sides[0], sides[1], sides[2]}};
  if (!sides[0])
    TRY(guess_sides(A, grid->side));
  if ((double)grid->side[0] * (double)grid->side[1] * (double)grid->side[2] != (double)A->rows)
    return FAIL(SPMV_ERROR_MATRIX,
                "a %" PRId64 "x%" PRId64 "x%" PRId64 " grid does not have the matrix's %" PRId64
                " points",
                sides[0], sides[1], sides[2], A->rows);
  if (!(grid->diagonal = allocate_zeroed(A->rows, sizeof(double))))
    return SPMV_ERROR_MEMORY;
  TRY(check_entries(grid));
  number_points(grid, for_band);
  return grid->rows <= MOST_ROWS ? SPMV_OK
                                 : FAIL(SPMV_ERROR_UNSUPPORTED,
                                        "the padded grid has more than %d black points", MOST_ROWS);
}

void grid_free(struct grid *grid) { free(grid->diagonal); }

/* Whether entry k joins row i to a neighbour. A stored zero may lie anywhere. */
static bool couples(const spmv_matrix *A, int64_t i, int64_t k) {
  return column_of(A, k) != i && value_at(A, k) != 0;
}

/* Adds to a row whose columns are in order, and returns its new length. */
static int add_term(int32_t *columns, double *values, int length, int64_t column, double value) {
  int at = 0;
  while (at < length && columns[at] < column)
    at++;
  if (at < length && columns[at] == column) {
    values[at] += value;
    return length;
  }
  for (int k = length; k > at; k--) {
    columns[k] = columns[k - 1];
    values[k] = values[k - 1];
  }
  columns[at] = (int32_t)column;
  values[at] = value;
  return length + 1;
}

/* Writes black point i's row of S = Db - E Dr^-1 C, and returns its length. */
static int reduce_row(const struct grid *grid, int64_t i, int32_t *columns, double *values) {
  const spmv_matrix *A = grid->matrix;
  int length = add_term(columns, values, 0, black_row(grid, i), grid->diagonal[i]);
  for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++) {
    const int64_t red = column_of(A, k);
    for (int64_t m = row_begin(A, red); couples(A, i, k) && m < row_begin(A, red + 1); m++)
      if (couples(A, red, m))
        length = add_term(columns, values, length, black_row(grid, column_of(A, m)),
                          -value_at(A, k) / grid->diagonal[red] * value_at(A, m));
  }
  return length;
}

spmv_matrix *grid_reduce(const struct grid *grid) {
  const spmv_matrix *A = grid->matrix;
  const bool flat = grid->side[0] == 1 || grid->side[1] == 1 || grid->side[2] == 1;
  spmv_matrix *S =
      matrix_allocate(grid->rows, grid->rows, A->rows / 2 * (flat ? 9 : REDUCED_POINTS), 0);
  /* One more than the grid point of each row of S, or 0 for a row of padding. */
  int32_t *point = S ? allocate_zeroed(grid->rows, sizeof *point) : NULL;
  if (!point) {
    spmv_matrix_free(S);
    return NULL;
  }
  for (int64_t i = 0; i < A->rows; i++)
    if (black_row(grid, i) >= 0)
      point[black_row(grid, i)] = (int32_t)(i + 1);
  set_row_begin(S, 0, S->entries = 0);
  for (int64_t row = 0; row < grid->rows; row++) {
    if (point[row])
      S->entries += reduce_row(grid, point[row] - 1, (int32_t *)S->columns + S->entries,
                               (double *)S->values + S->entries);
    set_row_begin(S, row + 1, S->entries);
  }
  free(point);
  return S;
}

void grid_pick_black(const struct grid *grid, const double *vector, double padding,
                     double *reduced) {
  for (int64_t row = 0; row < grid->rows; row++)
    reduced[row] = padding;
  for (int64_t i = 0; i < grid->matrix->rows; i++) {
    const int64_t row = black_row(grid, i);
    if (row >= 0)
      reduced[row] = vector[i];
  }
}

void grid_restrict(const struct grid *grid, const double *b, double *reduced_b) {
  const spmv_matrix *A = grid->matrix;
  memset(reduced_b, 0, (size_t)grid->rows * sizeof *b);
  for (int64_t i = 0; i < A->rows; i++) {
    const int64_t row = black_row(grid, i);
    if (row < 0)
      continue;
    reduced_b[row] = b[i];
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++)
      if (couples(A, i, k))
        reduced_b[row] -= value_at(A, k) / grid->diagonal[column_of(A, k)] * b[column_of(A, k)];
  }
}

void grid_extend(const struct grid *grid, const double *b, const double *reduced_x, double *x) {
  const spmv_matrix *A = grid->matrix;
  for (int64_t i = 0; i < A->rows; i++)
    if (black_row(grid, i) >= 0)
      x[i] = reduced_x[black_row(grid, i)];
  for (int64_t i = 0; i < A->rows; i++) {
    if (black_row(grid, i) >= 0)
      continue;
    double sum = b[i];
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++)
      sum -= couples(A, i, k) ? value_at(A, k) * x[column_of(A, k)] : 0;
    x[i] = sum / grid->diagonal[i];
  }
}
