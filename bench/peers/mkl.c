/* Intel oneMKL's inspector-executor product, with or without its optimising step, and with the
 * matrix in CSR, in blocks, or as one triangle. */
#include "base/error.h"
#include "bench/race.h"
#include "matrix/profile.h"
#include "matrix/symmetry.h"

#include <mkl_rci.h>
#include <mkl_service.h>
#include <mkl_spblas.h>
#include <stdlib.h>
#include <string.h>

enum { MANY_CALLS_OF_MKL = 100000 };

struct state {
  sparse_matrix_t matrix;
  struct matrix_descr description;
  spmv_matrix *triangle; /* the arrays that a symmetric matrix borrows */
};

static void check(sparse_status_t status) {
  require(status == SPARSE_STATUS_SUCCESS ||
          !FAIL(SPMV_ERROR_ARGUMENT, "MKL failed with status %d", (int)status));
}

static sparse_operation_t operation(const struct task *task) {
  return task->transpose ? SPARSE_OPERATION_TRANSPOSE : SPARSE_OPERATION_NON_TRANSPOSE;
}

static sparse_layout_t order(const struct task *task) {
  return task->column_major ? SPARSE_LAYOUT_COLUMN_MAJOR : SPARSE_LAYOUT_ROW_MAJOR;
}

/* MKL has one function for each type, and takes complex scalars by value. */
#define FOR_TYPE(CALL)                                                                             \
  (task->type == 0              ? CALL(d, 1.0, 0.0)                                                \
   : task->type == SPMV_FLOAT   ? CALL(s, 1.0F, 0.0F)                                              \
   : task->type == SPMV_COMPLEX ? CALL(z, ((MKL_Complex16){1, 0}), ((MKL_Complex16){0, 0}))        \
                                : CALL(c, ((MKL_Complex8){1, 0}), ((MKL_Complex8){0, 0})))

/* The upper triangle, with the whole of each block on the diagonal. */
static spmv_matrix *upper_triangle(const spmv_matrix *A, int side) {
  spmv_matrix *upper = matrix_allocate(A->rows, A->cols, A->entries, A->flags);
  require(upper);
  int64_t kept = 0;
  set_row_begin(upper, 0, 0);
  for (int64_t i = 0; i < A->rows; i++) {
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++)
      if (column_of(A, k) / side >= i / side) {
        ((int32_t *)upper->columns)[kept] = (int32_t)column_of(A, k);
        copy_value((void *)value_of(upper, kept++), value_of(A, k), value_size(A->flags));
      }
    set_row_begin(upper, i + 1, kept);
  }
  return upper;
}

/* With `side` above 0, only the upper triangle of blocks of that side is given to MKL. */
static struct state *create(const struct task *task, int side) {
  struct state *state = calloc(1, sizeof *state);
  require(state);
  state->description =
      (struct matrix_descr){side ? SPARSE_MATRIX_TYPE_SYMMETRIC : SPARSE_MATRIX_TYPE_GENERAL,
                            SPARSE_FILL_MODE_UPPER, SPARSE_DIAG_NON_UNIT};
  const spmv_matrix *upper = state->triangle = side ? upper_triangle(task->matrix, side) : NULL;
  int32_t *offsets = (int32_t *)(upper ? upper->offsets : task->offsets);
  mkl_set_num_threads(task->threads);
#define CREATE(t, one, zero)                                                                       \
  mkl_sparse_##t##_create_csr(&state->matrix, SPARSE_INDEX_BASE_ZERO, task->rows, task->cols,      \
                              offsets, offsets + 1,                                                \
                              (int32_t *)(upper ? upper->columns : task->columns),                 \
                              (void *)(upper ? upper->values : task->values))
  check(FOR_TYPE(CREATE));
  return state;
}

static void replace(struct state *state, sparse_matrix_t converted) {
  mkl_sparse_destroy(state->matrix);
  state->matrix = converted;
}

static void release(void *argument) {
  struct state *state = argument;
  mkl_sparse_destroy(state->matrix);
  spmv_matrix_free(state->triangle);
  free(state);
}

static sparse_status_t optimise(const struct state *state, const struct task *task,
                                const char *setting) {
  const char *word = strstr(setting, "optimised");
  if (!word)
    return SPARSE_STATUS_SUCCESS;
  const char *count = strchr(word, ' ');
  const int calls = count ? (int)strtol(count, NULL, 10) : MANY_CALLS_OF_MKL;
  const sparse_status_t status =
      task->vectors == 1
          ? mkl_sparse_set_mv_hint(state->matrix, operation(task), state->description, calls)
          : mkl_sparse_set_mm_hint(state->matrix, operation(task), state->description, order(task),
                                   task->vectors, calls);
  check(mkl_sparse_set_memory_hint(state->matrix, SPARSE_MEMORY_AGGRESSIVE));
  return status ? status : mkl_sparse_optimize(state->matrix);
}

static sparse_status_t try_product(const struct state *state, const struct task *task) {
  const int inputs = task->transpose ? task->rows : task->cols,
            outputs = task->transpose ? task->cols : task->rows;
#define ONE(t, one, zero)                                                                          \
  mkl_sparse_##t##_mv(operation(task), one, state->matrix, state->description, task->x, zero,      \
                      task->y)
#define MANY(t, one, zero)                                                                         \
  mkl_sparse_##t##_mm(operation(task), one, state->matrix, state->description, order(task),        \
                      task->x, task->vectors, task->column_major ? inputs : task->vectors, zero,   \
                      task->y, task->column_major ? outputs : task->vectors)
  return task->vectors == 1 ? FOR_TYPE(ONE) : FOR_TYPE(MANY);
}

/* The side of the matrix's blocks, or 0 if it has none that tile it. */
static int side_of_blocks(const spmv_matrix *A) {
  static struct profile profile;
  profile = (struct profile){.thorough = true};
  sample_blocks(&profile, A);
  for (int side = profile.block; side > 1; side--)
    if (profile.block % side == 0 && A->rows % side == 0 && A->cols % side == 0)
      return side;
  return 0;
}

/* A matrix that is symmetric but for rounding counts, as it would for MKL's users. */
static bool is_symmetric(const struct task *task) {
  return !(task->type & SPMV_COMPLEX) &&
         check_near_symmetry(task->matrix, task->threads) == SPMV_OK;
}

static void *prepare(const struct task *task, const char *setting) {
  const bool blocks = strstr(setting, "bsr"), symmetric = strstr(setting, "symmetric");
  const int side = blocks ? side_of_blocks(task->matrix) : 1;
  if (!side || (symmetric && !is_symmetric(task)))
    return NULL;
  struct state *state = create(task, symmetric ? side : 0);
  if (blocks) {
    sparse_matrix_t converted = NULL;
    check(mkl_sparse_convert_bsr(state->matrix, side, SPARSE_LAYOUT_ROW_MAJOR,
                                 SPARSE_OPERATION_NON_TRANSPOSE, &converted));
    replace(state, converted);
  }
  sparse_status_t status = optimise(state, task, setting);
  if (!status && (blocks || symmetric))
    status = try_product(state, task);
  /* MKL does not have every product for those forms. */
  if (status == SPARSE_STATUS_NOT_SUPPORTED && (blocks || symmetric)) {
    release(state);
    return NULL;
  }
  check(status);
  return state;
}

void *mkl_transposed(const struct task *task, const char *setting) {
  struct state *state = create(task, 0);
  sparse_matrix_t transposed = NULL;
  check(mkl_sparse_convert_csr(state->matrix, SPARSE_OPERATION_TRANSPOSE, &transposed));
  replace(state, transposed);
  check(optimise(state, task, setting));
  return state;
}

static void multiply(void *state, const struct task *task) { check(try_product(state, task)); }

const struct method mkl_method = {prepare, multiply, release};

/* ---- Sweeps ---- */

static sparse_status_t try_sweep(const struct state *state, const struct task *task) {
  return state->description.type == SPARSE_MATRIX_TYPE_TRIANGULAR
             ? mkl_sparse_d_trsv(operation(task), 1, state->matrix, state->description, task->x,
                                 task->y)
             : mkl_sparse_d_symgs(operation(task), state->matrix, state->description, 0, task->x,
                                  task->y);
}

static void *prepare_sweep(const struct task *task, const char *setting, bool triangular) {
  struct state *state = create(task, 0);
  state->description = (struct matrix_descr){
      triangular ? SPARSE_MATRIX_TYPE_TRIANGULAR : SPARSE_MATRIX_TYPE_SYMMETRIC,
      triangular ? SPARSE_FILL_MODE_LOWER : SPARSE_FILL_MODE_UPPER, SPARSE_DIAG_NON_UNIT};
  if (strstr(setting, "optimised")) {
    check((triangular ? mkl_sparse_set_sv_hint : mkl_sparse_set_symgs_hint)(
        state->matrix, operation(task), state->description, MANY_CALLS_OF_MKL));
    check(mkl_sparse_set_memory_hint(state->matrix, SPARSE_MEMORY_AGGRESSIVE));
    check(mkl_sparse_optimize(state->matrix));
  }
  return state;
}

static void *prepare_trsv(const struct task *task, const char *setting) {
  return prepare_sweep(task, setting, true);
}

/* MKL has this sweep only for symmetric matrices. */
static void *prepare_symgs(const struct task *task, const char *setting) {
  return is_symmetric(task) ? prepare_sweep(task, setting, false) : NULL;
}

static void sweep(void *state, const struct task *task) { check(try_sweep(state, task)); }

const struct method mkl_trsv_method = {prepare_trsv, sweep, release},
                    mkl_symgs_method = {prepare_symgs, sweep, release};

/* Zeroed parameters have it stop at a zero pivot, and print nothing. */
void mkl_ilu0(const struct task *task, const int32_t *offsets, const int32_t *columns,
              double *factors) {
  const int integers[128] = {0};
  const double reals[128] = {0};
  int error = 0;
  dcsrilu0(&task->rows, task->values, offsets, columns, factors, integers, reals, &error);
  check(error ? SPARSE_STATUS_EXECUTION_FAILED : SPARSE_STATUS_SUCCESS);
}
