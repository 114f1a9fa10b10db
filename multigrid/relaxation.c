#include "multigrid/relaxation.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/threads/parallel.h"

/* ---- Colouring ---- */

struct linking {
  const spmv_matrix *A;
  int64_t side;
  int shift;
  uint64_t linked[MOST_STRETCHES]; /* a bit for each stretch that one reads */
};

static void find_links(void *context, int64_t stretch, int thread) {
  struct linking *on = context;
  const spmv_matrix A = arrays_of(on->A);
  const int64_t rows = on->side << on->shift,
                end = row_begin(&A, smaller((stretch + 1) * rows, A.rows));
  const int shift = on->shift;
  uint64_t linked = 0;
  (void)thread;
  if (on->side == 1)
    for (int64_t k = row_begin(&A, stretch * rows); k < end; k++)
      linked |= (uint64_t)1 << (column_of(&A, k) >> shift);
  else
    for (int64_t k = row_begin(&A, stretch * rows); k < end; k++)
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

/* ---- Running over the stretches ---- */

struct relaxing {
  const struct relaxation *relaxation;
  const struct level *level;
  double unit;
  struct sweep sweep;
  uint8_t stretches[MOST_STRETCHES]; /* of one colour */
};

static const struct relaxation_functions *functions_of(const struct relaxing *on) {
  return relaxation_functions[on->relaxation->links.type];
}

static int threads_for_relaxing(const struct relaxation *relaxation, int threads) {
  const struct blocks *links = &relaxation->links;
  const int stretches = relaxation->colouring.stretches;
  return !stretches
             ? 1
             : threads_for_pass(threads, 4 * (int64_t)links->offsets[links->rows + stretches - 1] *
                                             links->height * links->width);
}

static void pack_stretch(void *context, int64_t stretch, int thread) {
  const struct relaxing *on = context;
  (void)thread;
  functions_of(on)->pack(on->relaxation, on->level, on->unit, stretch);
}

static spmv_status allocate_relaxation(struct relaxation *relaxation, const struct blocks *A,
                                       unsigned type, int threads) {
  const spmv_matrix pattern = {
      .rows = A->rows, .entries = block_count(A), .offsets = A->offsets, .columns = A->columns};
  struct blocks *links = &relaxation->links;
  relaxation->colouring = colour(&pattern, 1, work_of(A), threads);
  *links = (struct blocks){A->rows + MOST_STRETCHES, A->cols, A->height, A->width, type};
  TRY(blocks_allocate(links, block_count(A)));
  relaxation->later = allocate(links->rows, sizeof *relaxation->later);
  links->rows = A->rows;
  relaxation->inverse_diagonal = allocate_values(A->rows, block_bytes(links));
  return relaxation->later && relaxation->inverse_diagonal ? SPMV_OK : SPMV_ERROR_MEMORY;
}

spmv_status relaxation_pack(struct relaxation *relaxation, const struct level *level, unsigned type,
                            double unit, int threads) {
  if (!relaxation->inverse_diagonal || relaxation->links.type != type) {
    relaxation_free(relaxation);
    TRY(allocate_relaxation(relaxation, &level->A, type, threads));
  }
  parallel_for(relaxation->colouring.stretches, threads_for_pass(threads, work_of(&level->A)),
               pack_stretch, &(struct relaxing){relaxation, level, unit});
  return SPMV_OK;
}

void relaxation_free(struct relaxation *relaxation) {
  blocks_free(&relaxation->links);
  free(relaxation->later);
  free(relaxation->inverse_diagonal);
  *relaxation = (struct relaxation){0};
}

static void sweep_stretch(void *context, int64_t index, int thread) {
  const struct relaxing *on = context;
  (void)thread;
  functions_of(on)->sweep(on->relaxation, &on->sweep, on->stretches[index]);
}

void relax_level(const struct relaxation *relaxation, const struct sweep *sweep, int threads) {
  const struct colouring *colouring = &relaxation->colouring;
  struct relaxing on = {relaxation, .sweep = *sweep};
  for (int turn = 0; turn < colouring->colours; turn++) {
    int count = 0;
    for (int s = 0; s < colouring->stretches; s++)
      if (colouring->colour[s] == (sweep->backward ? colouring->colours - 1 - turn : turn))
        on.stretches[count++] = (uint8_t)s;
    parallel_for(count, (int)smaller(count, threads_for_relaxing(relaxation, threads)),
                 sweep_stretch, &on);
  }
}

static void residual_of_stretch(void *context, int64_t stretch, int thread) {
  const struct relaxing *on = context;
  (void)thread;
  functions_of(on)->residual(on->relaxation, on->sweep.b, on->sweep.x, stretch);
}

void residual_after(const struct relaxation *relaxation, const void *change, void *residual,
                    int threads) {
  parallel_for(relaxation->colouring.stretches, threads_for_relaxing(relaxation, threads),
               residual_of_stretch, &(struct relaxing){relaxation, .sweep = {change, residual}});
}

/* ---- Transfers ---- */

struct multiplying {
  const struct blocks *M;
  const void *x;
  void *y;
  bool adds;
};

static void multiply_range(void *context, int64_t first, int64_t end, int thread) {
  const struct multiplying *on = context;
  (void)thread;
  relaxation_functions[on->M->type]->multiply(on->M, on->x, on->y, on->adds, first, end);
}

void multiply_blocks(const struct blocks *M, const void *x, void *y, bool adds, int threads) {
  parallel_ranges(M->rows, threads_for_pass(threads, 4 * work_of(M)), multiply_range,
                  &(struct multiplying){M, x, y, adds});
}
