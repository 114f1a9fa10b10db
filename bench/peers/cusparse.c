/* cuSPARSE's generic product, in each format that might win: "csr-1", "csr-2", "sell" and "bsr". */
#include "base/memory.h"
#include "bench/race.h"
#include "jit/device.h"
#include "matrix/profile.h"

#include <cuda.h>
#include <cusparse.h>
#include <stdio.h>

/* SELL and BSR came with CUDA 12.1, and the preprocessing of products with CUDA 12.4. */
#define HAS_SELL_AND_BSR (CUSPARSE_VERSION >= 12100)
#define HAS_PREPROCESSING (CUSPARSE_VERSION >= 12300)

enum { SLICE_ROWS = 32 };

struct peer {
  cusparseHandle_t handle;
  cusparseSpMatDescr_t matrix;
  cusparseDnVecDescr_t x, y;
  cusparseSpMVAlg_t algorithm;
  cudaDataType type;
  struct device *device;
  void *offsets, *columns, *values, *workspace;
  double one[2], zero[2]; /* in the task's type */
};

/* A format's three arrays, on the host. */
struct arrays {
  int32_t *offsets, *columns;
  char *values;
  int64_t lines, indices, slots;
};

static void *to_device(const struct task *task, const void *data, int64_t count, size_t size) {
  void *memory = NULL;
  require(!driver->allocate(task->device, count * (int64_t)size, &memory) &&
          !driver->copy(task->device, memory, data, count * (int64_t)size, TO_DEVICE));
  return memory;
}

/* Slices of 32 rows, each stored column by column, with -1 for padding. */
static bool to_sell(const spmv_matrix *A, struct arrays *to) {
  const size_t size = value_size(A->flags);
  to->lines = divide_up(A->rows, SLICE_ROWS);
  require(to->offsets = allocate_zeroed(to->lines + 1, 4));
  for (int64_t s = 0; s < to->lines; s++) {
    int64_t longest = 0;
    for (int64_t i = s * SLICE_ROWS; i < smaller((s + 1) * SLICE_ROWS, A->rows); i++)
      longest = larger(longest, row_length(A, i));
    to->indices = to->slots += longest * SLICE_ROWS;
    if (to->slots > smaller(3 * A->entries, INT32_MAX))
      return false;
    to->offsets[s + 1] = (int32_t)to->slots;
  }
  require((to->columns = allocate(to->slots, 4)) &&
          (to->values = allocate_zeroed(to->slots, size)));
  memset(to->columns, 0xff, (size_t)to->slots * 4);
  for (int64_t i = 0; i < A->rows; i++)
    for (int64_t k = row_begin(A, i), at = to->offsets[i / SLICE_ROWS] + i % SLICE_ROWS;
         k < row_begin(A, i + 1); k++, at += SLICE_ROWS) {
      to->columns[at] = (int32_t)column_of(A, k);
      copy_value(to->values + (size_t)at * size, value_of(A, k), size);
    }
  return true;
}

/* Row-major blocks, for a matrix with sorted columns whose blocks are all full. */
static bool to_bsr(const spmv_matrix *A, int64_t side, struct arrays *to) {
  const size_t size = value_size(A->flags);
  if (!side || A->rows % side || A->cols % side || A->entries % (side * side))
    return false;
  *to = (struct arrays){allocate_zeroed(A->rows / side + 1, 4),
                        allocate(A->entries / side / side, 4),
                        allocate(A->entries, size),
                        A->rows / side,
                        A->entries / side / side,
                        A->entries};
  require(to->offsets && to->columns && to->values);
  for (int64_t i = 0; i < A->rows; i++) {
    const int64_t top = i - i % side, first = row_begin(A, top) / side / side;
    if (row_length(A, i) != row_length(A, top) || row_length(A, i) % side)
      return false;
    to->offsets[i / side + 1] = (int32_t)(first + row_length(A, i) / side);
    for (int64_t k = 0; k < row_length(A, i); k++) {
      int64_t block = first + k / side,
              column = column_of(A, row_begin(A, top) + k - k % side) / side;
      if (column_of(A, row_begin(A, i) + k) != column * side + k % side)
        return false;
      to->columns[block] = (int32_t)column;
      copy_value(to->values + (size_t)((block * side + i % side) * side + k % side) * size,
                 value_of(A, row_begin(A, i) + k), size);
    }
  }
  return true;
}

static bool create_matrix(struct peer *peer, const struct task *task, const char *format) {
  const spmv_matrix *A = task->matrix;
  const cusparseIndexType_t index = CUSPARSE_INDEX_32I;
  const cusparseIndexBase_t base = CUSPARSE_INDEX_BASE_ZERO;
  static struct profile profile;
  struct arrays made = {0}, csr = {(int32_t *)task->offsets,
                                   (int32_t *)task->columns,
                                   (char *)task->values,
                                   A->rows,
                                   A->entries,
                                   A->entries};
  profile.block = 0;
  if (*format == 'b')
    sample_blocks(&profile, A);
  const int side = profile.block;
  const struct arrays *use = *format == 'c'                                                  ? &csr
                             : (*format == 's' ? to_sell(A, &made) : to_bsr(A, side, &made)) ? &made
                                                                                             : NULL;
  if (use) {
    peer->offsets = to_device(task, use->offsets, use->lines + 1, 4);
    peer->columns = to_device(task, use->columns, use->indices, 4);
    peer->values = to_device(task, use->values, use->slots, value_size(A->flags));
  }
  free(made.offsets);
  free(made.columns);
  free(made.values);
  /* SELL and BSR have one algorithm each, and BSR's has no name before CUDA 13. */
  peer->algorithm = *format != 'c'        ? CUSPARSE_SPMV_ALG_DEFAULT
                    : strchr(format, '1') ? CUSPARSE_SPMV_CSR_ALG1
                                          : CUSPARSE_SPMV_CSR_ALG2;
  if (!use)
    return false;
  if (*format == 'c')
    return !cusparseCreateCsr(&peer->matrix, A->rows, A->cols, A->entries, peer->offsets,
                              peer->columns, peer->values, index, index, base, peer->type);
#if HAS_SELL_AND_BSR
  if (*format == 's')
    return !cusparseCreateSlicedEll(&peer->matrix, A->rows, A->cols, A->entries, made.slots,
                                    SLICE_ROWS, peer->offsets, peer->columns, peer->values, index,
                                    index, base, peer->type);
  return !cusparseCreateBsr(&peer->matrix, made.lines, A->cols / larger(side, 1), made.indices,
                            side, side, peer->offsets, peer->columns, peer->values, index, index,
                            base, peer->type, CUSPARSE_ORDER_ROW);
#else
  return false;
#endif
}

static void release(void *state) {
  struct peer *peer = state;
  if (peer->matrix)
    cusparseDestroySpMat(peer->matrix);
  cusparseDestroyDnVec(peer->x);
  cusparseDestroyDnVec(peer->y);
  cusparseDestroy(peer->handle);
  void *arrays[] = {peer->offsets, peer->columns, peer->values, peer->workspace};
  for (int i = 0; i < COUNT_OF(arrays); i++)
    driver->release(peer->device, arrays[i]);
  free(peer);
}

#define PRODUCT(peer)                                                                              \
  (peer)->handle, CUSPARSE_OPERATION_NON_TRANSPOSE, (peer)->one, (peer)->matrix, (peer)->x,        \
      (peer)->zero, (peer)->y, (peer)->type, (peer)->algorithm

static void *prepare(const struct task *task, const char *format) {
  static const cudaDataType types[] = {CUDA_R_64F, CUDA_R_32F, CUDA_C_64F, CUDA_C_32F};
  static CUcontext context;
  if (task->transpose || task->vectors > 1)
    return NULL;
  if (!context)
    require(!cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxPushCurrent(context));
  struct peer *peer = allocate_zeroed(1, sizeof *peer);
  require(peer);
  peer->type = types[task->type];
  peer->device = task->device;
  set_real(peer->one, task->type, 0, 1);
  require(!cusparseCreate(&peer->handle) &&
          !cusparseCreateDnVec(&peer->x, task->cols, task->x, peer->type) &&
          !cusparseCreateDnVec(&peer->y, task->rows, task->y, peer->type));
  size_t bytes = 0;
  bool ready = create_matrix(peer, task, format) &&
               !cusparseSpMV_bufferSize(PRODUCT(peer), &bytes) &&
               !driver->allocate(task->device, (int64_t)bytes, &peer->workspace);
#if HAS_PREPROCESSING
  if (ready && *format == 'c')
    ready = !cusparseSpMV_preprocess(PRODUCT(peer), peer->workspace);
#endif
  if (ready && !cusparseSpMV(PRODUCT(peer), peer->workspace))
    return peer;
  if (peer->values)
    printf("cuSPARSE refused %s.\n", format);
  release(peer);
  return NULL;
}

static void multiply(void *state, const struct task *task) {
  (void)task;
  struct peer *peer = state;
  cusparseSpMV(PRODUCT(peer), peer->workspace);
}

const struct method cusparse_method = {prepare, multiply, release};
