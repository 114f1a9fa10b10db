#include "multigrid/relaxation.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads/parallel.h"
#include "multigrid/lanes.h"

/* ---- Colouring ---- */

struct linking {
  const spmv_matrix *A;
  int64_t side;
  int shift;
  uint64_t linked[MOST_STRETCHES]; /* a bit for each stretch that one reads */
};

VECTORISED static void find_links(void *context, int64_t stretch, int thread) {
  struct linking *on = context;
  const spmv_matrix A = arrays_of(on->A);
  const int64_t rows = on->side << on->shift, begin = row_begin(&A, stretch * rows),
                end = row_begin(&A, smaller((stretch + 1) * rows, A.rows));
  const int shift = on->shift;
  uint64_t linked = 0;
  (void)thread;
  if (on->side == 1 && !(A.flags & (SPMV_INDICES_64 | SPMV_ONE_BASED)))
    for (int64_t k = begin; k < end; k++)
      linked |= (uint64_t)1 << ((uint64_t)((const uint32_t *)A.columns)[k] >> shift);
  else
    for (int64_t k = begin; k < end; k++)
      linked |= (uint64_t)1 << (uint32_t)(column_of(&A, k) >> shift) / (uint32_t)on->side;
  on->linked[stretch] = linked;
}

/* `work` is the multiplications of a product. */
static struct colouring colour(const spmv_matrix *A, int side, int64_t work, int threads) {
  enum { LEAST_STRETCH_WORK = 1 << 12 };
  const int64_t nodes = A->rows / side, most = clamp(work / LEAST_STRETCH_WORK, 1, MOST_STRETCHES);
  struct linking on = {A, side, bit_length((uint64_t)larger(divide_up(nodes, most) - 1, 0))};
  struct colouring colouring = {on.shift, (int)divide_up(nodes, (int64_t)1 << on.shift)};
  parallel_for(colouring.stretches, threads_for_pass(threads, A->entries), find_links, &on);
  for (int s = 0; s < colouring.stretches; s++) {
    uint64_t taken = 0;
    for (int other = 0; other < s; other++)
      taken |= ((on.linked[s] >> other | on.linked[other] >> s) & 1)
               << (colouring.colour[other] & 63);
    colouring.colour[s] = (uint8_t)__builtin_ctzll(~taken);
    colouring.colours = (int)larger(colouring.colours, colouring.colour[s] + 1);
  }
  return colouring;
}

struct colouring colour_stretches(const spmv_matrix *A, int side, int threads) {
  return colour(A, side, A->entries, threads);
}

/* ---- Splitting a level ---- */

struct packing {
  struct splitting *splitting;
  const struct level *level;
  double unit;
};

static void count_links(void *context, int64_t stretch, int thread) {
  const struct packing *on = context;
  const struct blocks A = on->level->A;
  const int64_t first = stretch << on->splitting->colouring.shift,
                end = end_of_stretch(on->splitting, stretch), reach = A.height == 1;
  int64_t count = 0;
  (void)thread;
  for (int64_t i = first; i < end; i++) {
    const int64_t low = larger(i - reach, first), span = smaller(i + reach, end - 1) - low;
    for (int64_t k = A.offsets[i]; k < A.offsets[i + 1]; k++)
      count += (uint64_t)(A.columns[k] - low) > (uint64_t)span;
  }
  on->splitting->starts[stretch + 1] = count + 1;
}

static spmv_status allocate_splitting(struct packing *on, unsigned type, int threads) {
  struct splitting *splitting = on->splitting;
  const struct blocks *A = &on->level->A;
  const spmv_matrix pattern = {
      .rows = A->rows, .entries = block_count(A), .offsets = A->offsets, .columns = A->columns};
  struct blocks *links = &splitting->links;
  splitting->work = work_of(A);
  splitting->colouring = colour(&pattern, 1, splitting->work, threads);
  const int stretches = splitting->colouring.stretches;
  *links = (struct blocks){A->rows, A->cols, A->height, A->width, type};
  parallel_for(stretches, threads_for_pass(threads, pattern.entries), count_links, on);
  for (int s = 0; s < stretches; s++)
    splitting->starts[s + 1] += splitting->starts[s];
  if (!(links->offsets = links->owned[0] = allocate(2 * (A->rows + stretches), sizeof(int32_t))) ||
      !(splitting->inverse_diagonal =
            allocate_values((A->height == 1 ? 3 : 1) * A->rows, block_bytes(links))))
    return SPMV_ERROR_MEMORY;
  splitting->later = links->offsets + A->rows + stretches;
  if (A->height == 1) {
    splitting->below = (char *)splitting->inverse_diagonal + (size_t)A->rows * value_size(type);
    splitting->above = (char *)splitting->below + (size_t)A->rows * value_size(type);
  }
  TRY(blocks_allocate(links, splitting->starts[stretches]));
  blocks_end_at(links, splitting->starts[stretches]);
  return SPMV_OK;
}

static void pack_stretch(void *context, int64_t stretch, int thread) {
  const struct packing *on = context;
  (void)thread;
  relaxation_functions[on->splitting->links.type]->pack(on->splitting, on->level, on->unit,
                                                        stretch);
}

spmv_status split_level(struct splitting *splitting, const struct level *level, unsigned type,
                        double unit, int threads) {
  struct packing on = {splitting, level, unit};
  if (!splitting->links.values)
    TRY(allocate_splitting(&on, type, threads));
  parallel_for(splitting->colouring.stretches, threads_for_pass(threads, splitting->work),
               pack_stretch, &on);
  return SPMV_OK;
}

void splitting_free(struct splitting *splitting) {
  blocks_free(&splitting->links);
  free(splitting->inverse_diagonal);
}

/* ---- Relaxing ---- */

static const struct relaxation_functions *loops_for(const struct blocks *M, int width) {
  return (width > 1 ? lane_functions : relaxation_functions)[M->type];
}

struct relaxing {
  const struct relaxation_functions *loops;
  const struct splitting *splitting;
  struct relaxation relaxation;
  uint8_t stretches[MOST_STRETCHES]; /* of one colour */
};

static int threads_for_relaxing(const struct splitting *splitting, int width, int threads) {
  return threads_for_pass(threads, (3 + width) * splitting->work);
}

static void relax_stretch(void *context, int64_t index, int thread) {
  const struct relaxing *on = context;
  (void)thread;
  on->loops->relax(on->splitting, &on->relaxation, on->stretches[index]);
}

void relax_level(const struct splitting *splitting, const struct relaxation *relaxation, int width,
                 int threads) {
  const struct colouring *colouring = &splitting->colouring;
  struct relaxing on = {loops_for(&splitting->links, width), splitting, *relaxation};
  for (int turn = 0; turn < colouring->colours; turn++) {
    int count = 0;
    for (int s = 0; s < colouring->stretches; s++)
      if (colouring->colour[s] == (relaxation->backward ? colouring->colours - 1 - turn : turn))
        on.stretches[count++] = (uint8_t)s;
    parallel_for(count, (int)smaller(count, threads_for_relaxing(splitting, width, threads)),
                 relax_stretch, &on);
  }
}

static void residual_of_stretch(void *context, int64_t stretch, int thread) {
  const struct relaxing *on = context;
  (void)thread;
  on->loops->residual(on->splitting, on->relaxation.b, on->relaxation.x, stretch);
}

void residual_after(const struct splitting *splitting, const void *change, void *residual,
                    int width, int threads) {
  parallel_for(
      splitting->colouring.stretches, threads_for_relaxing(splitting, width, threads),
      residual_of_stretch,
      &(struct relaxing){loops_for(&splitting->links, width), splitting, {change, residual}});
}

/* ---- Transfers ---- */

struct multiplying {
  const struct relaxation_functions *loops;
  const struct blocks *M;
  const void *x;
  void *y;
  bool adds;
};

static void multiply_range(void *context, int64_t first, int64_t end, int thread) {
  const struct multiplying *on = context;
  (void)thread;
  on->loops->multiply(on->M, on->x, on->y, on->adds, first, end);
}

void multiply_blocks(const struct blocks *M, const void *x, void *y, bool adds, int width,
                     int threads) {
  parallel_ranges(M->rows, threads_for_pass(threads, (3 + width) * work_of(M)), multiply_range,
                  &(struct multiplying){loops_for(M, width), M, x, y, adds});
}
