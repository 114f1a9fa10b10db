#include "matrix/triangle.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads/parallel.h"
#include "matrix/convert.h"
#include "matrix/number.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

/* ---- Splitting a matrix into its triangles and its diagonal ---- */

enum { LOWER, UPPER, PIECES_PER_THREAD = 16 };

/* Some consecutive rows. */
struct piece {
  int64_t entries[2]; /* in each triangle: first their number, and then the number before them */
  int64_t longest[2];
  bool unsorted;
};

struct extraction {
  const spmv_matrix *matrix;
  spmv_matrix *strict[2]; /* Either may be NULL. */
  void *diagonal;
  int64_t piece_count;
  struct piece *pieces;
};

/* Constant flags give the commonest kind of matrix a loop of its own. */
INLINE void count_rows(spmv_matrix A, unsigned flags, int64_t first, int64_t end,
                       struct piece *piece) {
  int64_t lower = 0, upper = 0;
  A.flags = flags;
  for (int64_t i = first; i < end; i++)
    for (int64_t k = row_begin(&A, i), stop = row_begin(&A, i + 1); k < stop; k++) {
      lower += column_of(&A, k) < i;
      upper += column_of(&A, k) > i;
    }
  *piece = (struct piece){{lower, upper}};
}

INLINE void put_entry(const spmv_matrix *B, int64_t to, int64_t column, const spmv_matrix *A,
                      int64_t k) {
  const size_t size = value_size(A->flags);
  ((int32_t *)B->columns)[to] = (int32_t)column;
  copy_value((char *)B->values + (size_t)to * size, value_of(A, k), size);
}

/* In sweep numbering the upper triangle's entries come in reverse, so it is filled from its end. */
INLINE void copy_rows(const struct extraction *on, spmv_matrix A, unsigned flags, int64_t first,
                      int64_t end, struct piece *piece) {
  const spmv_matrix L = on->strict[LOWER] ? arrays_of(on->strict[LOWER]) : (spmv_matrix){0},
                    U = on->strict[UPPER] ? arrays_of(on->strict[UPPER]) : (spmv_matrix){0};
  int64_t lower = piece->entries[LOWER], longest_lower = 0, longest_upper = 0,
          upper = U.offsets ? on->strict[UPPER]->entries - piece->entries[UPPER] : 0;
  bool unsorted = false;
  A.flags = flags;
  for (int64_t i = first; i < end; i++) {
    const int64_t lower_begin = lower, upper_end = upper;
    double complex sum = 0;
    for (int64_t k = row_begin(&A, i), stop = row_begin(&A, i + 1), last = -1; k < stop; k++) {
      const int64_t j = column_of(&A, k);
      if (j < i && L.offsets)
        put_entry(&L, lower++, j, &A, k);
      else if (j > i && U.offsets)
        put_entry(&U, --upper, A.rows - 1 - j, &A, k);
      else if (j == i)
        sum += number_at(A.values, flags, k);
      unsorted |= j <= last;
      last = j;
    }
    set_number(on->diagonal, flags, i, sum);
    if (L.offsets)
      set_offset(&L, i + 1, lower);
    if (U.offsets)
      set_offset(&U, A.rows - i, upper_end);
    longest_lower = larger(longest_lower, lower - lower_begin);
    longest_upper = larger(longest_upper, upper_end - upper);
  }
  *piece = (struct piece){.longest = {longest_lower, longest_upper}, unsorted};
}

/* The first pass counts, and the second, for which there is a diagonal, copies. */
static void visit_piece(void *context, int64_t n, int thread) {
  const struct extraction *on = context;
  const spmv_matrix A = arrays_of(on->matrix);
  const int64_t first = share_begin(A.rows, on->piece_count, n),
                end = share_begin(A.rows, on->piece_count, n + 1);
  const bool is_common =
      !(A.flags & (TYPE_FLAGS | SPMV_OFFSETS_64 | SPMV_INDICES_64 | SPMV_ONE_BASED));
  (void)thread;
  if (!on->diagonal && is_common)
    count_rows(A, 0, first, end, on->pieces + n);
  else if (!on->diagonal)
    count_rows(A, A.flags, first, end, on->pieces + n);
  else if (is_common)
    copy_rows(on, A, 0, first, end, on->pieces + n);
  else
    copy_rows(on, A, A.flags, first, end, on->pieces + n);
}

static void sum_repeats(spmv_matrix *B) {
  int32_t *columns = (int32_t *)B->columns;
  void *values = (void *)B->values;
  int64_t kept = 0;
  for (int64_t i = 0, k = 0; i < B->rows; i++) {
    for (const int64_t first = kept, end = row_begin(B, i + 1); k < end; k++) {
      if (kept > first && columns[kept - 1] == columns[k]) {
        set_number(values, B->flags, kept - 1,
                   number_at(values, B->flags, kept - 1) + number_at(values, B->flags, k));
      } else if (kept++ != k) {
        columns[kept - 1] = columns[k];
        copy_value((void *)value_of(B, kept - 1), value_of(B, k), value_size(B->flags));
      }
    }
    set_row_begin(B, i + 1, kept);
  }
  B->entries = kept;
}

static spmv_status allocate_triangle(struct extraction *on, int side, struct triangle *T) {
  int64_t entries = 0;
  for (struct piece *piece = on->pieces; piece < on->pieces + on->piece_count; piece++) {
    entries += piece->entries[side];
    piece->entries[side] = entries - piece->entries[side];
  }
  const spmv_matrix *A = on->matrix;
  if (!(T->strict = on->strict[side] = matrix_allocate(A->rows, A->rows, entries, A->flags)))
    return SPMV_ERROR_MEMORY;
  set_offset(T->strict, 0, 0);
  return SPMV_OK;
}

static spmv_status finish_triangle(const struct extraction *on, int side, int threads) {
  spmv_matrix *B = on->strict[side];
  bool unsorted = false;
  for (const struct piece *piece = on->pieces; piece < on->pieces + on->piece_count; piece++) {
    B->longest = larger(B->longest, piece->longest[side]);
    unsorted |= piece->unsorted;
  }
  if (unsorted) {
    TRY(matrix_sort_rows(B, threads));
    sum_repeats(B);
  }
  return SPMV_OK;
}

static spmv_status extract(struct extraction *on, struct triangle *T[2], void *diagonal,
                           int threads) {
  if (T[LOWER] || T[UPPER])
    parallel_for(on->piece_count, threads, visit_piece, on);
  for (int side = LOWER; side <= UPPER; side++)
    if (T[side])
      TRY(allocate_triangle(on, side, T[side]));
  on->diagonal = diagonal;
  parallel_for(on->piece_count, threads, visit_piece, on);
  for (int side = LOWER; side <= UPPER; side++)
    if (T[side])
      TRY(finish_triangle(on, side, threads));
  return SPMV_OK;
}

/* Returns the diagonal, or NULL on failure. */
static void *split(const spmv_matrix *A, struct triangle *T[2], int threads) {
  threads = threads_for_pass(threads, A->entries);
  struct extraction on = {A, .piece_count = threads > 1 ? PIECES_PER_THREAD * threads : 1};
  on.pieces = allocate_zeroed(on.piece_count, sizeof *on.pieces);
  void *diagonal = allocate(A->rows, value_size(A->flags));
  if (!on.pieces || !diagonal || extract(&on, T, diagonal, threads)) {
    free(diagonal);
    diagonal = NULL;
  }
  free(on.pieces);
  return diagonal;
}

void *diagonal_of(const spmv_matrix *A, int threads) {
  return split(A, (struct triangle *[2]){0}, threads);
}

spmv_status triangles_of(struct triangle *lower, struct triangle *upper, const spmv_matrix *A,
                         int threads) {
  struct triangle *owner = upper ? upper : lower;
  owner->upper = upper;
  owner->diagonal = split(A, (struct triangle *[]){lower, upper}, threads);
  return owner->diagonal ? SPMV_OK : SPMV_ERROR_MEMORY;
}

/* ---- Working on a triangle ---- */

/* Gives the triangle rows of these lengths, and leaves in their place where each row begins. */
static spmv_status allocate_rows(struct triangle *T, int64_t rows, int64_t *lengths,
                                 unsigned type) {
  int64_t entries = 0;
  for (int64_t i = 0; i < rows; i++) {
    entries += lengths[i];
    lengths[i] = entries - lengths[i];
  }
  if (!(T->strict = matrix_allocate(rows, rows, entries, type)))
    return SPMV_ERROR_MEMORY;
  for (int64_t i = 0; i <= rows; i++)
    set_row_begin(T->strict, i, i < rows ? lengths[i] : entries);
  return SPMV_OK;
}

static void conjugate(void *values, unsigned type, int64_t count) {
  for (int64_t k = 0; (type & SPMV_COMPLEX) && k < count; k++)
    set_real(values, type, 2 * k + 1, -real_at(values, type, 2 * k + 1));
}

spmv_status triangle_adjoint(struct triangle *adjoint, const struct triangle *T) {
  const spmv_matrix A = arrays_of(T->strict);
  const int64_t last = A.rows - 1;
  const size_t size = value_size(A.flags);
  *adjoint = (struct triangle){.upper = !T->upper};
  if (T->diagonal && !(adjoint->diagonal = allocate_copy(T->diagonal, A.rows, size)))
    return SPMV_ERROR_MEMORY;
  int64_t *next = allocate_zeroed(A.rows, sizeof *next);
  if (!next)
    return SPMV_ERROR_MEMORY;
  for (int64_t k = 0; k < T->strict->entries; k++)
    next[last - column_of(&A, k)]++;
  const spmv_status status = allocate_rows(adjoint, A.rows, next, A.flags);
  for (int64_t i = last; !status && i >= 0; i--) {
    const spmv_matrix B = arrays_of(adjoint->strict);
    for (int64_t k = row_begin(&A, i), end = row_begin(&A, i + 1); k < end; k++) {
      const int64_t to = next[last - column_of(&A, k)]++;
      ((int32_t *)B.columns)[to] = (int32_t)(last - i);
      copy_value((void *)value_of(&B, to), value_of(&A, k), size);
    }
  }
  free(next);
  TRY(status);
  conjugate((void *)adjoint->strict->values, A.flags, adjoint->strict->entries);
  conjugate(adjoint->diagonal, A.flags, T->diagonal ? A.rows : 0);
  return SPMV_OK;
}

void triangle_make_unit(struct triangle *T) {
  free(T->diagonal);
  T->diagonal = NULL;
}

/* Diagonals are stored whole, so they may have only this many slots for each entry. */
static const double most_slots_on_diagonals = 1.5;

/* Most rows of a grid have an entry on each diagonal that is known. */
static bool has_every_distance(const int32_t *columns, int64_t row, const int32_t *known,
                               int count) {
  int32_t differ = 0;
  for (int d = 0; d < count; d++)
    differ |= ((int32_t)row - columns[d]) ^ known[d];
  return !differ;
}

/* A row and the list of distances are both in order, so they are merged in one pass. */
void find_diagonals(struct triangle *T) {
  const spmv_matrix A = arrays_of(T->strict);
  const int32_t *columns = A.columns;
  const double most = fmin(MOST_DIAGONALS, most_slots_on_diagonals * (double)T->strict->entries /
                                               (double)larger(A.rows, 1));
  int32_t *known = T->distance;
  int count = 0;
  T->diagonals = -1;
  for (int64_t i = 0; i < A.rows; i++) {
    int64_t k = row_begin(&A, i), end = row_begin(&A, i + 1);
    if (end - k == count && has_every_distance(columns + k, i, known, count))
      continue;
    for (int at = 0; k < end; k++, at++) {
      const int32_t distance = (int32_t)i - columns[k];
      while (at < count && known[at] > distance)
        at++;
      if (at < count && known[at] == distance)
        continue;
      if (count + 1 > most)
        return;
      memmove(known + at + 1, known + at, (size_t)(count++ - at) * sizeof *known);
      known[at] = distance;
    }
  }
  T->diagonals = count;
}

void triangle_free(struct triangle *T) {
  spmv_matrix_free(T->strict);
  free(T->diagonal);
  *T = (struct triangle){0};
}

spmv_status check_pivot(const void *pivots, unsigned type, int64_t row, const char *method) {
  const double size = magnitude_of(number_at(pivots, type, row));
  if (isfinite(size) && size >= (type & SPMV_FLOAT ? FLT_MIN : DBL_MIN))
    return SPMV_OK;
  return FAIL(SPMV_ERROR_MATRIX,
              "%s divides by a pivot that is %s in row %" PRId64 ", counting from 1", method,
              size == 0        ? "zero or missing"
              : isfinite(size) ? "too small to invert"
                               : "not finite",
              row + 1);
}

spmv_status check_pivots(const void *pivots, unsigned type, int64_t rows, const char *method) {
  for (int64_t row = 0; row < rows; row++)
    TRY(check_pivot(pivots, type, row, method));
  return SPMV_OK;
}
