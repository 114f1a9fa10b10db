#include "runtime/plan/rearranged.h"

#include "base/room.h"

/* Columns are whole cache lines, and an odd number of them, so that they use different sets. */
static struct strided arrange(const struct executor *executor, int64_t rows, int64_t vectors) {
  const int64_t line = 64 / (int64_t)value_size(executor->layout.type);
  if (executor->operation == OPERATION_SPMM)
    return (struct strided){NULL, vectors, 1};
  return (struct strided){NULL, 1, (divide_up(rows, line) | 1) * line};
}

static int64_t leading_dimension(struct strided block) {
  return larger(block.row_stride, block.vector_stride);
}

spmv_status run_rearranged(struct executor *executor, const struct call *call, struct strided x,
                           struct strided y, double dot[2]) {
  const struct host_layout *layout = &executor->layout;
  const int64_t rows = layout->view.rows, cols = layout->view.cols, vectors = call->vectors,
                size = (int64_t)value_size(layout->type);
  struct strided own_x = arrange(executor, cols, vectors), own_y = arrange(executor, rows, vectors);
  const int64_t x_bytes = round_up(larger(own_x.vector_stride, cols) * vectors * size, 64);
  char *room =
      room_take(&executor->copies, x_bytes + larger(own_y.vector_stride, rows) * vectors * size);
  if (!room)
    return SPMV_ERROR_MEMORY;
  own_x.start = room;
  own_y.start = (char *)own_x.start + x_bytes;
  const int threads = executor->choice.estimate.threads;
  copy_block(&(struct block_copy){own_x, x, layout->order, cols, vectors}, layout->type, threads,
             &executor->governor);
  const struct call inner = {.alpha = {call->alpha[0], call->alpha[1]},
                             .x = own_x.start,
                             .y = own_y.start,
                             .vectors = vectors,
                             .ldx = leading_dimension(own_x),
                             .ldy = leading_dimension(own_y),
                             .rereads_y = true};
  const spmv_status status = executor_run(executor, &inner, &(struct epilogue){dot}, NULL);
  if (!status)
    copy_block(&(struct block_copy){y,
                                    own_y,
                                    layout->order ? layout->order + rows : NULL,
                                    rows,
                                    vectors,
                                    {call->beta[0], call->beta[1]}},
               layout->type, threads, &executor->governor);
  room_return(&executor->copies, room);
  return status;
}
