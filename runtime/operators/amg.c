#include "runtime/operators/amg.h"

#include "base/error.h"
#include "base/threads/threads.h"
#include "multigrid/lanes.h"

#include <inttypes.h>

/* A level as the cycle reads it. */
struct stage {
  struct splitting splitting;
  struct blocks P, R;
  int visits;
};

struct amg {
  struct linop base;
  struct hierarchy hierarchy;
  bool may_round;
  bool expects_updates; /* Otherwise the hierarchy keeps only what the stages cannot give back. */
  int relaxations;      /* on each side of a correction */

  /* The stages are for the matrix times `unit`, in this type. The last level's inverse stays in
   * double. */
  unsigned type;
  double unit;
  struct stage stages[MOST_LEVELS];
  struct blocks inverse, given_inverse;
};

static struct amg *amg_of(struct linop *self) { return (struct amg *)self; }

/* ---- Setting up ---- */

static unsigned type_of_cycle(const struct amg *amg) {
  const bool rounds = amg->may_round && is_safe_in_floats(&amg->hierarchy);
  return (amg->base.type & SPMV_COMPLEX) | (rounds ? SPMV_FLOAT : 0);
}

static spmv_status take_transfer(const struct amg *amg, struct blocks *copy, struct blocks *M) {
  TRY(blocks_converted(copy, M, amg->type, amg->hierarchy.threads));
  if (copy->owned[2] && !amg->expects_updates)
    blocks_drop(M, false);
  return SPMV_OK;
}

static spmv_status restore_transfer(const struct amg *amg, struct blocks *M,
                                    const struct blocks *copy) {
  if (M->values)
    return SPMV_OK;
  TRY(blocks_allocate(M, block_count(M)));
  convert_values(M->values, M->type, copy->values, copy->type, work_of(M), 1,
                 amg->hierarchy.threads);
  return SPMV_OK;
}

/* The coarse levels go first, so that the finest can have the memory that they free. */
static spmv_status pack_levels(struct amg *amg) {
  struct hierarchy *hierarchy = &amg->hierarchy;
  amg->unit = amg->type & SPMV_FLOAT ? hierarchy->levels->unit : 1;
  for (int n = hierarchy->count; n-- > 0;) {
    struct level *level = &hierarchy->levels[n];
    TRY(split_level(&amg->stages[n].splitting, level, amg->type, amg->unit, hierarchy->threads));
    if (!amg->expects_updates)
      drop_values(level);
  }
  if (!hierarchy->inverse)
    return SPMV_OK;
  blocks_free(&amg->inverse);
  blocks_free(&amg->given_inverse);
  TRY(blocks_of_csr(&amg->given_inverse, hierarchy->inverse, 1, 1));
  return blocks_converted(&amg->inverse, &amg->given_inverse, amg->given_inverse.type, 1);
}

/* A level that is much smaller than the one above may be visited twice, as in a W-cycle. That makes
 * up for a P that was not smoothed. It also keeps the iterations from growing with the number of
 * levels, but that alone is worth a visit only to a level that costs next to nothing. */
static int visits_to(const struct level *level, const struct level *finest) {
  const int64_t work = work_of(&level->A);
  const bool is_cheaper = 5 * work < 2 * work_of(&level[-1].A),
             is_wanted = !level[-1].smoothed || 16 * work < work_of(&finest->A);
  return is_cheaper && is_wanted ? 2 : 1;
}

static spmv_status make_stages(struct amg *amg) {
  amg->type = type_of_cycle(amg);
  amg->stages->visits = 1;
  for (int n = 0; n + 1 < amg->hierarchy.count; n++) {
    struct level *level = &amg->hierarchy.levels[n];
    struct stage *stage = &amg->stages[n];
    stage[1].visits = visits_to(level + 1, amg->hierarchy.levels);
    TRY(take_transfer(amg, &stage->P, &level->P));
    TRY(take_transfer(amg, &stage->R, &level->R));
  }
  return pack_levels(amg);
}

static struct amg *open_amg(const spmv_matrix *A, const struct options *options) {
  struct amg *amg = operator_allocate_for(&amg_kind, sizeof *amg, A, options);
  if (amg) {
    amg->hierarchy.threads = (int)options->threads;
    amg->relaxations = (int)larger(options->degree, 1);
    amg->expects_updates = options->values == VALUES_CHANGING;
    amg->may_round = options->storage == STORAGE_FLOAT || A->flags & SPMV_FLOAT;
  }
  return amg;
}

static struct linop *finish(struct amg *amg, spmv_status status) {
  return operator_unless(status ? status : make_stages(amg), &amg->base);
}

static struct linop *create(const spmv_matrix *A, const struct options *options,
                            struct linop *product) {
  struct amg *amg = open_amg(A, options);
  (void)product;
  return amg ? finish(amg, hierarchy_build(&amg->hierarchy, A)) : NULL;
}

/* Under spmv_multigrid, storage=float may round values but not vectors. This cycle would round
 * both. */
struct linop *amg_over(const struct given_levels *given, const struct options *options) {
  struct amg *amg = open_amg(given->A[0], options);
  if (amg)
    amg->may_round = amg->base.type & SPMV_FLOAT;
  return amg ? finish(amg, hierarchy_adopt(&amg->hierarchy, given, options->op)) : NULL;
}

/* Transfers that have been rounded serve only a cycle in floats. */
static spmv_status update(struct linop *self, const spmv_matrix *A) {
  struct amg *amg = amg_of(self);
  amg->expects_updates = true;
  for (int n = 0; n + 1 < amg->hierarchy.count; n++) {
    TRY(restore_transfer(amg, &amg->hierarchy.levels[n].P, &amg->stages[n].P));
    TRY(restore_transfer(amg, &amg->hierarchy.levels[n].R, &amg->stages[n].R));
  }
  TRY(hierarchy_update(&amg->hierarchy, A));
  return type_of_cycle(amg) == amg->type ? pack_levels(amg) : SPMV_ERROR_UNSUPPORTED;
}

/* ---- The cycle ---- */

static int64_t unknowns_at(const struct amg *amg, int n) {
  return unknowns_of(&amg->hierarchy.levels[n]);
}

static int64_t bytes_at(const struct amg *amg, int n, int width) {
  return vector_bytes(width * unknowns_at(amg, n) + 1, amg->type);
}

static void solve_last(const struct amg *amg, const void *b, void *x, int width, char *scratch) {
  const struct blocks *inverse = &amg->inverse;
  const int64_t count = width * inverse->rows;
  char *wide_x = scratch + vector_bytes(count, inverse->type);
  convert_values(scratch, inverse->type, b, amg->type, count, 1 / amg->unit, 1);
  multiply_blocks(inverse, scratch, wide_x, false, width, 1);
  convert_values(x, amg->type, wide_x, inverse->type, count, 1, 1);
}

/* x = the cycle's approximation to A^-1 b, on level n. Each level takes four vectors of the
 * scratch. */
/* NOLINTNEXTLINE(misc-no-recursion): it is as deep as the hierarchy */
static void descend(const struct amg *amg, int n, const void *b, void *x, int width,
                    char *scratch) {
  const struct stage *stage = &amg->stages[n];
  const int threads = amg->hierarchy.threads;
  const bool last = n + 1 == amg->hierarchy.count;
  if (last && amg->inverse.offsets) {
    solve_last(amg, b, x, width, scratch);
    return;
  }
  for (int visit = 0; visit < stage->visits; visit++) {
    char *residual = scratch,
         *change = visit || amg->relaxations > 1 ? scratch + bytes_at(amg, n, width) : x;
    for (int k = 0; k < amg->relaxations; k++)
      relax_level(&stage->splitting, &(struct relaxation){b, x, change, .from_zero = !visit && !k},
                  width, threads);
    if (!last) {
      char *coarse_b = scratch + 2 * bytes_at(amg, n, width),
           *coarse_x = coarse_b + bytes_at(amg, n + 1, width);
      residual_after(&stage->splitting, change, residual, width, threads);
      multiply_blocks(&stage->R, residual, coarse_b, false, width, threads);
      descend(amg, n + 1, coarse_b, coarse_x, width, coarse_x + bytes_at(amg, n + 1, width));
      multiply_blocks(&stage->P, coarse_x, x, true, width, threads);
    }
    for (int k = 0; k < amg->relaxations; k++)
      relax_level(&stage->splitting, &(struct relaxation){b, x, .backward = true}, width, threads);
  }
}

/* Only a cycle in doubles does. In floats, a vector is first scaled to about 1, to stay in range.
 */
static bool takes_vectors_as_given(const struct amg *amg) {
  return !((amg->type | amg->base.type) & SPMV_FLOAT);
}

/* `b` and `x` are room for the request's vectors in the type of the cycle. */
static void cycle_one(const struct amg *amg, const struct request *request, char *b, char *x,
                      char *scratch) {
  const struct linop *self = &amg->base;
  const int threads = amg->hierarchy.threads;
  if (takes_vectors_as_given(amg)) {
    descend(amg, 0, request->x, request->y, 1, scratch);
    return;
  }
  const double size = power_of_two_above(request->x, self->type, self->rows, threads);
  convert_values(b, amg->type, request->x, self->type, self->rows, 1 / size, threads);
  descend(amg, 0, b, x, 1, scratch);
  convert_values(request->y, self->type, x, amg->type, self->rows, size * amg->unit, threads);
}

/* The same for a block of up to LANES vectors, and it applies alpha too. */
static void cycle_lanes(const struct amg *amg, const struct request *request, char *b, char *x,
                        char *scratch) {
  const int64_t rows = amg->base.rows;
  const int threads = amg->hierarchy.threads;
  const struct lanes given = {(void *)request->x, amg->base.type, rows, request->vectors,
                              request->ldx},
                     result = {request->y, amg->base.type, rows, request->vectors, request->ldy};
  if (takes_vectors_as_given(amg) && request->alpha[0] == 1 && given.vectors == LANES &&
      given.ld == LANES && result.ld == LANES) {
    descend(amg, 0, request->x, request->y, LANES, scratch);
    return;
  }
  double sizes[LANES], inward[LANES], outward[LANES];
  measure_lanes(&given, sizes, threads);
  for (int v = 0; v < LANES; v++) {
    inward[v] = 1 / sizes[v];
    outward[v] = sizes[v] * amg->unit * request->alpha[0];
  }
  convert_lanes(&(struct lanes){b, amg->type, rows, LANES, LANES}, &given, inward, threads);
  descend(amg, 0, b, x, LANES, scratch);
  convert_lanes(&result, &(struct lanes){x, amg->type, rows, LANES, LANES}, outward, threads);
}

static spmv_status apply(struct linop *self, const struct request *request) {
  const struct amg *amg = amg_of(self);
  const int width = request->vectors ? LANES : 1;
  struct lease *lease = NULL;
  int64_t bytes = 2 * vector_bytes(width * amg->inverse.rows, amg->inverse.type);
  for (int n = 0; n < amg->hierarchy.count; n++)
    bytes += 4 * bytes_at(amg, n, width);
  TRY(scratch_take(&self->scratch, self->place, bytes, &lease));
  char *b = lease->memory, *x = b + bytes_at(amg, 0, width);
  (width > 1 ? cycle_lanes : cycle_one)(amg, request, b, x, x + bytes_at(amg, 0, width));
  scratch_return(&self->scratch, self->place, lease);
  return width > 1 ? SPMV_OK : apply_alpha(self, request);
}

/* A cycle in lanes takes about as long as this many for one vector. */
static struct arrangement arrange(struct linop *self, const struct request *request) {
  enum { FEWEST_IN_LANES = 4 };
  return request->vectors >= FEWEST_IN_LANES && !(self->type & SPMV_COMPLEX)
             ? (struct arrangement){SPMV_ROW_MAJOR, LANES}
             : (struct arrangement){SPMV_COLUMN_MAJOR, 1};
}

/* ---- The rest of the operator ---- */

static double bytes_of(const struct blocks *M, int64_t count) {
  return (double)count *
         (double)((M->owned[1] ? sizeof *M->columns : 0) + (M->owned[2] ? block_bytes(M) : 0));
}

static double bytes_at_level(const struct level *level, const struct stage *stage) {
  const struct blocks *const all[] = {&level->A, &level->P, &level->R, &stage->P, &stage->R};
  double bytes = bytes_of(&stage->splitting.links, block_count(&level->A));
  for (int n = 0; n < COUNT_OF(all); n++)
    bytes += all[n]->offsets ? bytes_of(all[n], block_count(all[n])) : 0;
  return bytes;
}

static void describe(struct linop *self, struct question *question) {
  const struct amg *amg = amg_of(self);
  const struct hierarchy *hierarchy = &amg->hierarchy;
  struct buffer *text = &question->text;
  if (question->fact == FACT_STRATEGY)
    buffer_print(text, "amg");
  if (question->fact == FACT_ORIGIN)
    buffer_print(text, "built-in");
  if (question->fact == FACT_THREADS)
    question->number = threads_for_pass(hierarchy->threads, hierarchy->matrix->entries);
  for (int n = 0; question->fact == FACT_BYTES && n < hierarchy->count; n++)
    question->number += bytes_at_level(&hierarchy->levels[n], &amg->stages[n]);
  if (question->fact != FACT_REASON)
    return;
  buffer_print(text, "the hierarchy has levels of ");
  for (int n = 0; n < hierarchy->count; n++)
    buffer_print(text, "%s%" PRId64,
                 !n                         ? ""
                 : n + 1 < hierarchy->count ? ", "
                                            : " and ",
                 unknowns_at(amg, n));
  buffer_print(
      text, " unknowns, %d to a node of the first, and %.2f times its entries; the cycle is in %s",
      hierarchy->levels->A.height, operator_complexity(hierarchy), type_name(amg->type));
}

static void release(struct linop *self) {
  struct amg *amg = amg_of(self);
  for (int n = 0; n < amg->hierarchy.count; n++) {
    splitting_free(&amg->stages[n].splitting);
    blocks_free(&amg->stages[n].P);
    blocks_free(&amg->stages[n].R);
  }
  blocks_free(&amg->inverse);
  blocks_free(&amg->given_inverse);
  hierarchy_free(&amg->hierarchy);
}

const struct operator_kind amg_kind = {
    create, .needs_locality = true, apply, .arrange = arrange, .update = update, describe, release};
