/* One application of an operator: Y = alpha A X + beta Y. It borrows all that it points to. */
#ifndef SPMV_RUNTIME_BACKENDS_REQUEST_H
#define SPMV_RUNTIME_BACKENDS_REQUEST_H

#include "codegen/operations/pass.h"
#include "matrix/matrix.h"
#include "templates/abi.h"

struct request {
  double alpha[2], beta[2];
  const void *x;
  void *y;

  /* These are for a block of vectors, and are all zero for one plain vector. */
  int64_t vectors, ldx, ldy;
  spmv_order order;

  /* It is run on a plain y once that is ready, and may overwrite y but not x. It may be NULL. */
  const struct pass *epilogue;

  /* Whoever keeps vectors in a workspace gives it here. On a GPU, an epilogue needs one. */
  struct workspace *workspace;

  bool rereads_y;  /* The caller reads y at once, so it should stay in the cache. */
  bool unpermuted; /* A reordered operator is given this block in the caller's numbering. */
  bool on_device;  /* x and y are in the device's memory, and need no staging. */
  void *stream;
};

static inline bool reads_x(const struct request *request) {
  return request->alpha[0] != 0 || request->alpha[1] != 0;
}
static inline bool reads_y(const struct request *request) {
  return request->beta[0] != 0 || request->beta[1] != 0;
}
static inline bool is_row_major(const struct request *request) {
  return request->vectors && request->order == SPMV_ROW_MAJOR;
}

/* The same operands, as a kernel takes them. */
static inline struct call call_of(const struct request *request) {
  return (struct call){{request->alpha[0], request->alpha[1]},
                       {request->beta[0], request->beta[1]},
                       request->x,
                       request->y,
                       request->vectors,
                       request->ldx,
                       request->ldy,
                       .rereads_y = request->rereads_y};
}

/* Element i of vector v is at start[i * row_stride + v * vector_stride]. */
struct strided {
  void *start;
  int64_t row_stride, vector_stride;
};

/* The request's x or y, from its vector number `first` on. `ld` is that operand's leading
 * dimension. */
static inline struct strided vectors_from(const struct request *request, unsigned type,
                                          const void *block, int64_t ld, int64_t first) {
  const bool by_rows = is_row_major(request);
  const int64_t offset = first * (by_rows ? 1 : ld) * (int64_t)value_size(type);
  return (struct strided){block ? (char *)block + offset : NULL, by_rows ? ld : 1,
                          by_rows ? 1 : ld};
}

/* Where a dense operand lies: `lines` stretches of `length` elements, `stride` elements apart. */
struct extent {
  uintptr_t start;
  int64_t lines, length, stride;
};

static inline struct extent extent_of(const struct request *request, const void *start,
                                      int64_t rows, int64_t ld) {
  if (!request->vectors)
    return (struct extent){(uintptr_t)start, 1, rows, rows};
  return is_row_major(request) ? (struct extent){(uintptr_t)start, rows, request->vectors, ld}
                               : (struct extent){(uintptr_t)start, request->vectors, rows, ld};
}

#endif
