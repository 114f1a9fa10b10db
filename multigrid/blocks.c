#include "multigrid/blocks.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads/parallel.h"
#include "matrix/accumulator.h"
#include "matrix/number.h"

#include <math.h>

enum { SPARE = 64 };

void *allocate_values(int64_t count, size_t size) {
  char *values = allocate(count * (int64_t)size + SPARE, 1);
  if (values)
    memset(values + count * (int64_t)size, 0, SPARE);
  return values;
}

static spmv_status allocate_offsets(struct blocks *M) {
  if (!(M->offsets = M->owned[0] = allocate(M->rows + 1, sizeof *M->offsets)))
    return SPMV_ERROR_MEMORY;
  M->offsets[0] = 0;
  return SPMV_OK;
}

/* Room that is never used is never touched, and so costs nothing. */
spmv_status blocks_allocate(struct blocks *M, int64_t most) {
  if (most > INT32_MAX)
    return FAIL(SPMV_ERROR_UNSUPPORTED, "a level of multigrid can have at most %d entries",
                INT32_MAX);
  if (!M->offsets)
    TRY(allocate_offsets(M));
  if (!M->columns)
    M->columns = M->owned[1] = allocate(most * (int64_t)sizeof *M->columns + SPARE, 1);
  if (M->columns && !M->values)
    M->values = M->owned[2] = allocate(most * (int64_t)block_bytes(M) + SPARE, 1);
  return M->columns && M->values ? SPMV_OK : SPMV_ERROR_MEMORY;
}

void blocks_end_at(const struct blocks *M, int64_t count) {
  if (M->owned[1])
    memset(M->columns + count, 0, SPARE);
  memset((char *)M->values + (size_t)count * block_bytes(M), 0, SPARE);
}

void blocks_drop(struct blocks *M, bool columns_too) {
  if (columns_too && M->owned[1]) {
    free(M->columns);
    M->owned[1] = M->columns = NULL;
  }
  if (M->owned[2]) {
    free(M->values);
    M->owned[2] = M->values = NULL;
  }
}

void blocks_free(struct blocks *M) {
  for (int i = 0; i < COUNT_OF(M->owned); i++)
    free(M->owned[i]);
  spmv_matrix_free(M->lender);
  *M = (struct blocks){0};
}

/* ---- From CSR ---- */

struct gathering {
  const spmv_matrix *A;
  struct blocks *M;
  struct accumulators accumulators; /* Each cell is a block's place in its row. */
};

/* column / side, by a multiplication that is exact for any 32 bits. */
static inline int32_t node_of(int64_t column, int side) {
  return side == 1
             ? (int32_t)column
             : (int32_t)((__uint128_t)(UINT64_MAX / (uint64_t)side + 1) * (uint64_t)column >> 64);
}

static inline int64_t list_nodes(const spmv_matrix *A, int64_t node, int side,
                                 struct accumulator row) {
  int64_t length = 0;
  for (int64_t k = row_begin(A, node * side), end = row_begin(A, (node + 1) * side); k < end; k++)
    length = touch(row, length, node_of(column_of(A, k), side));
  for (int64_t n = 0; n < length; n++) {
    row.touched[row.list[n]] = false;
    ((int32_t *)row.cells)[row.list[n]] = (int32_t)n;
  }
  return length;
}

/* This is run first to count each row's blocks, and again once they have their arrays. */
static void gather(void *context, int64_t first, int64_t end, int thread) {
  const struct gathering *on = context;
  const spmv_matrix A = arrays_of(on->A);
  const struct blocks M = *on->M;
  const struct accumulator row = accumulator_of(&on->accumulators, thread);
  const int64_t side = M.height, parts = components(A.flags);
  for (int64_t node = first; node < end; node++) {
    const int64_t length = list_nodes(&A, node, M.height, row);
    if (!M.values) {
      M.offsets[node + 1] = (int32_t)length;
      continue;
    }
    memcpy(M.columns + M.offsets[node], row.list, (size_t)length * sizeof *row.list);
    double *values = memset((char *)M.values + (size_t)M.offsets[node] * block_bytes(&M), 0,
                            (size_t)length * block_bytes(&M));
    for (int64_t r = 0; r < side; r++)
      for (int64_t k = row_begin(&A, node * side + r), stop = row_begin(&A, node * side + r + 1);
           k < stop; k++) {
        const int64_t column = column_of(&A, k), other = node_of(column, M.height),
                      at = ((((int32_t *)row.cells)[other] - other) * side + column) * side + r;
        values[at * parts] += real_at(A.values, A.flags, k * parts);
        if (parts == 2)
          values[2 * at + 1] += real_at(A.values, A.flags, 2 * k + 1);
      }
  }
}

static spmv_status gather_all(struct gathering *on, int wanted) {
  struct blocks *M = on->M;
  const int threads = threads_to_accumulate(wanted, M->cols, on->A->entries);
  TRY(accumulators_open(&on->accumulators, threads, M->cols, sizeof(int32_t)));
  TRY(allocate_offsets(M));
  parallel_ranges(M->rows, threads, gather, on);
  int64_t count = 0;
  for (int64_t i = 0; i < M->rows; i++)
    M->offsets[i + 1] = (int32_t)(count += M->offsets[i + 1]);
  TRY(blocks_allocate(M, count));
  blocks_end_at(M, count);
  parallel_ranges(M->rows, threads, gather, on);
  return SPMV_OK;
}

spmv_status blocks_of_csr(struct blocks *M, const spmv_matrix *A, int side, int threads) {
  *M = (struct blocks){A->rows / side, A->cols / side, side, side, A->flags & SPMV_COMPLEX};
  if (side > 1 || A->flags & (SPMV_FLOAT | SPMV_OFFSETS_64 | SPMV_INDICES_64 | SPMV_ONE_BASED)) {
    struct gathering on = {A, M};
    const spmv_status status = gather_all(&on, threads);
    accumulators_free(&on.accumulators);
    return status;
  }
  M->lender = matrix_retain(A);
  M->offsets = (int32_t *)A->offsets;
  M->columns = (int32_t *)A->columns;
  M->values = (void *)A->values;
  return SPMV_OK;
}

/* ---- The adjoint, by a counting sort in which each thread has a stretch of the rows ---- */

struct transposing {
  const struct blocks *M;
  struct blocks *adjoint;
  int stretches;
  int32_t *next; /* for each stretch and column, a count; and then where its next block goes */
};

static void count_columns(void *context, int64_t stretch, int thread) {
  const struct transposing *on = context;
  const struct blocks M = *on->M;
  int32_t *counts = memset(on->next + stretch * M.cols, 0, (size_t)M.cols * sizeof *counts);
  (void)thread;
  for (int64_t k = M.offsets[share_begin(M.rows, on->stretches, stretch)],
               end = M.offsets[share_begin(M.rows, on->stretches, stretch + 1)];
       k < end; k++)
    counts[M.columns[k]]++;
}

static inline void adjoint_block(double *to, const double *from, int64_t height, int64_t width,
                                 bool is_complex) {
  for (int64_t r = 0; r < height; r++)
    for (int64_t c = 0; c < width; c++) {
      to[(r * width + c) << is_complex] = from[(c * height + r) << is_complex];
      if (is_complex)
        to[2 * (r * width + c) + 1] = -from[2 * (c * height + r) + 1];
    }
}

static void place_columns(void *context, int64_t stretch, int thread) {
  const struct transposing *on = context;
  const struct blocks M = *on->M, T = *on->adjoint;
  const int64_t reals = (int64_t)(block_bytes(&M) / sizeof(double));
  int32_t *next = on->next + stretch * M.cols;
  (void)thread;
  for (int64_t i = share_begin(M.rows, on->stretches, stretch),
               end = share_begin(M.rows, on->stretches, stretch + 1);
       i < end; i++)
    for (int64_t k = M.offsets[i], stop = M.offsets[i + 1]; k < stop; k++) {
      const int32_t to = next[M.columns[k]]++;
      T.columns[to] = (int32_t)i;
      if (reals == 1)
        ((double *)T.values)[to] = ((const double *)M.values)[k];
      else
        adjoint_block((double *)T.values + to * reals, (const double *)M.values + k * reals,
                      M.height, M.width, M.type);
    }
}

static spmv_status transpose(struct transposing *on) {
  const struct blocks *M = on->M;
  TRY(blocks_allocate(on->adjoint, block_count(M)));
  blocks_end_at(on->adjoint, block_count(M));
  parallel_for(on->stretches, on->stretches, count_columns, on);
  int64_t count = 0;
  for (int64_t column = 0; column < M->cols; on->adjoint->offsets[++column] = (int32_t)count)
    for (int32_t *next = on->next + column; next < on->next + on->stretches * M->cols;
         next += M->cols) {
      count += *next;
      *next = (int32_t)(count - *next);
    }
  parallel_for(on->stretches, on->stretches, place_columns, on);
  return SPMV_OK;
}

spmv_status blocks_adjoint(struct blocks *adjoint, const struct blocks *M, int threads) {
  *adjoint = (struct blocks){M->cols, M->rows, M->width, M->height, M->type};
  struct transposing on = {M, adjoint, threads_to_accumulate(threads, 4 * M->cols, block_count(M))};
  const spmv_status status = (on.next = allocate(on.stretches * M->cols, sizeof *on.next))
                                 ? transpose(&on)
                                 : SPMV_ERROR_MEMORY;
  free(on.next);
  return status;
}

/* ---- Other forms ---- */

struct conversion {
  void *to;
  const void *from;
  unsigned to_type, from_type;
  double factor;
};

#define CONVERT(to_real, from_real)                                                                \
  _Pragma("omp simd") for (int64_t i = first; i < end; i++)((to_real *)on.to)[i] =                 \
      (to_real)(on.factor * ((const from_real *)on.from)[i])

VECTORISED static void convert_range(void *context, int64_t first, int64_t end, int thread) {
  const struct conversion on = *(const struct conversion *)context;
  (void)thread;
  switch (2 * (on.to_type & SPMV_FLOAT) + (on.from_type & SPMV_FLOAT)) {
  /* NOLINTNEXTLINE(bugprone-branch-clone): their types differ */
  case 0: CONVERT(double, double); break;
  case 1: CONVERT(double, float); break;
  case 2: CONVERT(float, double); break;
  default: CONVERT(float, float);
  }
}

void convert_values(void *to, unsigned to_type, const void *from, unsigned from_type, int64_t count,
                    double factor, int threads) {
  parallel_ranges(count * components(to_type), threads_for_pass(threads, count), convert_range,
                  &(struct conversion){to, from, to_type, from_type, factor});
}

struct searching {
  const void *values;
  unsigned type;
  atomic_uint top; /* the greatest word that holds an exponent, without its sign */
};

VECTORISED static void search_range(void *context, int64_t first, int64_t end, int thread) {
  struct searching *on = context;
  const bool is_float = on->type & SPMV_FLOAT;
  typedef uint32_t word __attribute__((may_alias));
  const word *words = on->values;
  uint32_t top = 0;
  (void)thread;
#pragma omp simd reduction(max : top)
  for (int64_t i = first << !is_float; i < end << !is_float; i++) {
    const uint32_t own = words[i] & (is_float | ((uint32_t)i & 1) ? INT32_MAX : 0);
    top = own > top ? own : top;
  }
  for (unsigned seen = on->top; top > seen && !atomic_compare_exchange_weak(&on->top, &seen, top);)
    continue;
}

double power_of_two_above(const void *values, unsigned type, int64_t count, int threads) {
  struct searching on = {values, type};
  parallel_ranges(count * components(type), threads_for_pass(threads, count), search_range, &on);
  const int exponent = type & SPMV_FLOAT ? (int)(on.top >> 23) - 127 : (int)(on.top >> 20) - 1023;
  return on.top && exponent < DBL_MAX_EXP
             ? ldexp(1, (int)clamp(exponent, DBL_MIN_EXP, DBL_MAX_EXP - 2))
             : 1;
}

spmv_status blocks_converted(struct blocks *copy, const struct blocks *M, unsigned type,
                             int threads) {
  *copy = (struct blocks){M->rows, M->cols,    M->height,   M->width,
                          type,    M->offsets, M->owned[1], type == M->type ? M->owned[2] : NULL};
  TRY(blocks_allocate(copy, block_count(M)));
  blocks_end_at(copy, block_count(M));
  if (copy->owned[1])
    memcpy(copy->columns, M->columns, (size_t)block_count(M) * sizeof *M->columns);
  if (copy->owned[2])
    convert_values(copy->values, type, M->values, M->type, work_of(M), 1, threads);
  return SPMV_OK;
}

spmv_matrix *blocks_to_csr(const struct blocks *M, unsigned type) {
  spmv_matrix *A = matrix_allocate(M->rows * M->height, M->cols * M->width, work_of(M), type);
  if (!A)
    return NULL;
  set_row_begin(A, 0, A->entries = 0);
  for (int64_t i = 0; i < A->rows; set_row_begin(A, ++i, A->entries))
    for (int64_t k = M->offsets[i / M->height]; k < M->offsets[i / M->height + 1]; k++)
      for (int64_t c = 0; c < M->width; c++) {
        const double complex value =
            number_at(M->values, M->type, (k * M->width + c) * M->height + i % M->height);
        if (value == 0)
          continue;
        ((int32_t *)A->columns)[A->entries] = (int32_t)((int64_t)M->columns[k] * M->width + c);
        set_number((void *)A->values, type, A->entries++, value);
      }
  return A;
}
