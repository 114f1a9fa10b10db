/* The kernels take row-major vectors whose rows are padded to one of a few sizes, and that have the
 * columns in the panels' order. So the operand that goes with the columns is always copied, and the
 * one that goes with the rows is unless it is already like that. */
#include "runtime/tiles/product.h"

#include "base/error.h"
#include "base/threads/parallel.h"
#include "runtime/backends/copying.h"
#include "runtime/backends/dense.h"
#include "runtime/backends/passes.h"

/* The product with as many of the request's vectors as one kernel takes. */
struct batch {
  const struct tiles_user *user;
  const struct tiles *tiles;
  const struct request *request;
  struct sized_kernel kernel;
  struct governor *governor;
  int64_t vectors, width; /* The second includes the padding. */
  struct strided x, y;
  char *by_position, *by_row;
  bool rows_in_place;
};

static bool scales(const struct request *request) {
  return request->alpha[0] != 1 || request->alpha[1] != 0;
}

static void run_tile(const struct batch *on, const struct stripe *stripe, int64_t panel,
                     const void *x, void *y) {
  const int32_t *first = on->tiles->panels.first + panel;
  on->kernel.function(&(struct tile_product){
      stripe, panel, x, y, on->user->transposes, on->user->conjugates, on->tiles->narrow,
      steps_of(stripe, panel) * TILE_LANES < first[1] - first[0]});
}

static void run_parts(const struct batch *on, int64_t count, void (*body)(void *, int64_t, int)) {
  parallel_run(
      &(struct loop){body, (void *)on, count, on->user->threads, .governor = on->governor});
}

/* The threads for a pass over so many rows of a block. A copy that renumbers takes several times as
 * long as the lightest pass. */
static int threads_for_rows(const struct batch *on, int64_t rows) {
  return threads_for_pass(governed_threads(on->governor, on->user->threads), 4 * rows * on->width);
}

/* Padding is cleared, since a subnormal number that was left there could be slow. */
static void copy_x(void *context, int64_t first, int64_t end, int thread) {
  enum { STRETCH_ROWS = 256 };
  const struct batch *on = context;
  const bool by_row = on->user->transposes;
  char *to = by_row ? on->by_row : on->by_position;
  const struct block_copy copy = {
      {to, on->width, 1}, on->x, by_row ? NULL : on->tiles->panels.column, end, on->vectors};
  (void)thread;
  for (int64_t rows = 0; first < end; first += rows) {
    rows = on->vectors < on->width ? smaller(STRETCH_ROWS, end - first) : end - first;
    if (on->vectors < on->width)
      memset(to + first * on->kernel.bytes, 0, (size_t)(rows * on->kernel.bytes));
    copying_functions[on->tiles->type](&copy, first, first + rows);
  }
}

/* ---- A: each stripe is a part ---- */

static void run_stripe(void *context, int64_t s, int thread) {
  const struct batch *on = context;
  const struct tiles *tiles = on->tiles;
  const struct stripe *stripe = &tiles->stripes[s];
  const struct request *request = on->request;
  struct strided y = on->y;
  y.start = (char *)y.start + stripe->first_row * y.row_stride * (int64_t)value_size(tiles->type);
  void *sums =
      on->rows_in_place ? y.start : on->by_row + thread * tiles->tallest * on->kernel.bytes;
  memset(sums, 0, (size_t)(stripe->rows * on->kernel.bytes));
  for (int64_t panel = 0; panel < tiles->panels.count; panel++)
    run_tile(on, stripe, panel, on->by_position + tiles->panels.first[panel] * on->kernel.bytes,
             sums);
  if (scales(request))
    dense_scale(sums, stripe->rows * on->width, request->alpha, tiles->type);
  if (!on->rows_in_place)
    copying_functions[tiles->type](&(struct block_copy){y,
                                                        {sums, on->width, 1},
                                                        NULL,
                                                        stripe->rows,
                                                        on->vectors,
                                                        {request->beta[0], request->beta[1]}},
                                   0, stripe->rows);
}

static void multiply(struct batch *on) {
  const struct panels *panels = &on->tiles->panels;
  parallel_ranges(panels->positions, threads_for_rows(on, panels->positions), copy_x, on);
  for (int64_t panel = 0; panel < panels->count; panel++)
    memset(on->by_position + panels->first[panel] * on->kernel.bytes, 0, (size_t)on->kernel.bytes);
  run_parts(on, on->tiles->stripe_count, run_stripe);
}

/* ---- The transpose: each share is a part ---- */

static int64_t positions_of(const struct tiles *tiles, const struct share *share) {
  return tiles->panels.first[share->panel + 1] - tiles->panels.first[share->panel];
}

static void run_share(void *context, int64_t s, int thread) {
  const struct batch *on = context;
  const struct share *share = &on->tiles->shares[s];
  const char *x = on->rows_in_place ? on->x.start : on->by_row;
  char *sums = on->by_position + share->sums_at * on->kernel.bytes;
  (void)thread;
  memset(sums, 0, (size_t)(positions_of(on->tiles, share) * on->kernel.bytes));
  for (const struct stripe *stripe = on->tiles->stripes + share->first_stripe;
       stripe < on->tiles->stripes + share->end_stripe; stripe++)
    run_tile(on, stripe, share->panel, x + stripe->first_row * on->kernel.bytes, sums);
}

/* If this is a panel's first share, the others are added to it in order. A pass with no sums cannot
 * fail. */
static void finish_panel(void *context, int64_t s, int thread) {
  const struct batch *on = context;
  const struct tiles *tiles = on->tiles;
  const struct share *first = &tiles->shares[s];
  const int64_t length = positions_of(tiles, first) * on->width;
  char *sums = on->by_position + first->sums_at * on->kernel.bytes;
  (void)thread;
  if (first->first_stripe > 0)
    return;
  for (const struct share *next = first + 1;
       next < tiles->shares + tiles->share_count && next->panel == first->panel; next++)
    dense_pass(
        PASS(addition, length, NULL, {1}, sums, on->by_position + next->sums_at * on->kernel.bytes),
        tiles->type, 1, false, NULL);
  if (scales(on->request))
    dense_scale(sums, length, on->request->alpha, tiles->type);
}

static void multiply_transposed(struct batch *on) {
  const struct tiles *tiles = on->tiles;
  const double *beta = on->request->beta;
  if (!on->rows_in_place)
    parallel_ranges(tiles->rows, threads_for_rows(on, tiles->rows), copy_x, on);
  run_parts(on, tiles->share_count, run_share);
  const int threads = threads_for_rows(on, tiles->sum_count);
  parallel_for(tiles->share_count, threads, finish_panel, on);
  copy_block(&(struct block_copy){on->y,
                                  {on->by_position, on->width, 1},
                                  tiles->panels.position,
                                  tiles->cols,
                                  on->vectors,
                                  {beta[0], beta[1]}},
             tiles->type, threads);
}

/* ---- Batches ---- */

/* Sets out the batch that begins with the request's vector number `first`. */
static struct batch next_batch(struct tiles_user *user, const struct request *request,
                               int64_t first) {
  const unsigned type = user->tiles->type;
  const int64_t size = (int64_t)value_size(type), left = larger(request->vectors, 1) - first;
  const struct sized_kernel *kernels = tile_kernels[type]->of_size;
  int k = 0;
  while (k < TILE_KERNELS - 1 && kernels[k].bytes < left * size)
    k++;
  struct batch on = {user,
                     user->tiles,
                     request,
                     kernels[k],
                     &user->governors[k],
                     smaller(left, kernels[k].bytes / size),
                     kernels[k].bytes / size,
                     vectors_from(request, type, request->x, request->ldx, first),
                     vectors_from(request, type, request->y, request->ldy, first)};
  const struct strided by_row = user->transposes ? on.x : on.y;
  on.rows_in_place = on.vectors == on.width && by_row.row_stride == on.width &&
                     (by_row.vector_stride == 1 || on.width == 1) &&
                     (user->transposes || !reads_y(request));
  return on;
}

static int64_t bytes_by_position(const struct batch *on) {
  return round_up(on->kernel.bytes *
                      (on->user->transposes ? on->tiles->sum_count : on->tiles->panels.positions),
                  64);
}

static int64_t bytes_by_row(const struct batch *on) {
  return on->kernel.bytes *
         (on->user->transposes ? on->tiles->rows : on->user->threads * on->tiles->tallest);
}

/* The first batch is the widest, and is in place only if it is the only one. */
spmv_status tiles_multiply(struct tiles_user *user, const struct request *request,
                           struct scratch *scratch) {
  const struct place host = {&cpu_backend};
  const struct batch widest = next_batch(user, request, 0);
  struct lease *lease = NULL;
  TRY(scratch_take(scratch, host,
                   bytes_by_position(&widest) + (widest.rows_in_place ? 0 : bytes_by_row(&widest)),
                   &lease));
  for (int64_t first = 0; first < larger(request->vectors, 1);) {
    struct batch on = next_batch(user, request, first);
    on.by_position = lease->memory;
    on.by_row = lease->memory + bytes_by_position(&on);
    (user->transposes ? multiply_transposed : multiply)(&on);
    first += on.vectors;
  }
  scratch_return(scratch, host, lease);
  return SPMV_OK;
}
