#include "runtime/operators/permutation.h"

#include "base/error.h"
#include "runtime/backends/copying.h"

/* One operand of some vectors: where the caller has it, and where the operator gets it. */
struct operand {
  struct strided given, own;
  int64_t bytes; /* of the copy, or 0 if there is none */
};

static struct operand arrange_operand(struct strided given, int64_t rows, int64_t vectors,
                                      spmv_order order, unsigned type, bool copies) {
  const int64_t column = vector_bytes(rows, type), size = (int64_t)value_size(type);
  const bool by_rows = order == SPMV_ROW_MAJOR;
  if (!copies && (by_rows ? given.vector_stride == 1 : given.row_stride == 1))
    return (struct operand){given, given};
  return (struct operand){given,
                          by_rows ? (struct strided){NULL, vectors, 1}
                                  : (struct strided){NULL, 1, column / size},
                          vectors * column};
}

/* Applies the operator to `vectors` of the request's, from number `first` on. */
static spmv_status apply_to_some(struct numbering child, const struct request *request,
                                 struct arrangement wanted, int64_t first, int64_t vectors,
                                 struct scratch *scratch) {
  struct linop *inner = child.inner;
  if (wanted.unpermuted)
    child.ordering = NULL;
  const bool copies = child.ordering || wanted.compact, by_rows = wanted.order == SPMV_ROW_MAJOR;
  struct operand x = arrange_operand(
                     vectors_from(request, inner->type, request->x, request->ldx, first),
                     inner->cols, vectors, wanted.order, inner->type, copies),
                 y = arrange_operand(
                     vectors_from(request, inner->type, request->y, request->ldy, first),
                     inner->rows, vectors, wanted.order, inner->type,
                     copies || (reads_y(request) && !inner->kind->adds));
  struct lease *lease = NULL;
  if (x.bytes || y.bytes)
    TRY(scratch_take(scratch, inner->place, x.bytes + y.bytes, &lease));
  if (x.bytes) {
    x.own.start = lease->memory;
    copy_block(&(struct block_copy){x.own, x.given, child.ordering, inner->cols, vectors},
               inner->type, operator_threads(inner));
  }
  if (y.bytes)
    y.own.start = lease->memory + x.bytes;
  const spmv_status status = inner->kind->apply(
      inner, &(struct request){{request->alpha[0], request->alpha[1]},
                               {y.bytes ? 0 : request->beta[0], y.bytes ? 0 : request->beta[1]},
                               x.own.start,
                               y.own.start,
                               by_rows || vectors > 1 ? vectors : 0,
                               by_rows ? x.own.row_stride : x.own.vector_stride,
                               by_rows ? y.own.row_stride : y.own.vector_stride,
                               wanted.order,
                               .workspace = request->workspace,
                               .rereads_y = y.bytes,
                               .unpermuted = wanted.unpermuted});
  if (y.bytes && !status)
    copy_block(&(struct block_copy){y.given,
                                    y.own,
                                    child.ordering ? child.ordering + inner->rows : NULL,
                                    inner->rows,
                                    vectors,
                                    {request->beta[0], request->beta[1]}},
               inner->type, operator_threads(inner));
  if (lease)
    scratch_return(scratch, inner->place, lease);
  return status;
}

spmv_status apply_permuted(struct linop *child, const struct request *request,
                           struct scratch *scratch) {
  const struct numbering numbering = operator_numbering(child);
  struct linop *inner = numbering.inner;
  if (!request->vectors && !numbering.ordering && (inner->kind->adds || !reads_y(request)))
    return operator_apply(inner, request);
  const int64_t count = larger(request->vectors, 1);
  const struct arrangement wanted = count > 1 && inner->kind->arrange
                                        ? inner->kind->arrange(inner, request)
                                        : (struct arrangement){SPMV_COLUMN_MAJOR, 1};
  for (int64_t first = 0; first < count; first += wanted.vectors)
    TRY(apply_to_some(numbering, request, wanted, first, smaller(wanted.vectors, count - first),
                      scratch));
  return request->epilogue ? operator_run_pass(inner, request->workspace, request->epilogue)
                           : SPMV_OK;
}
