#include "codegen/model/cost.h"

#include "codegen/encodings/encoder.h"
#include "codegen/model/cores.h"

static const double cycle = 0.3125e-9;

/* Bytes a second that one core can stream from its own cache, and from memory. */
static const double core_cache_speed = 180e9, memory_speed = 15.6e9;

/* A load of x that misses the first cache, and the core's, when several are in flight. */
static const double first_miss_seconds = 0.13e-9, core_miss_seconds = 2.4e-9;

/* Waking a spinning team and waiting for it, with each y that crosses between caches. */
static const double team_seconds = 2e-6;

/* For each register of values. */
static double decode_cycles(const struct problem *problem, const struct recipe *recipe,
                            double packets) {
  switch (recipe->encoding) {
  case ENCODING_FLOAT: return 0.4;
  case ENCODING_BYTE: return 0.55;
  case ENCODING_TABLE:
    return !table_fits_register(problem, recipe) ? 11 / packets : packets > 1 ? 3 : 1.5;
  default: return 0;
  }
}

static double cycles(const struct problem *problem, const struct recipe *recipe,
                     const struct tally *tally) {
  unsigned flags = problem->matrix->flags;
  const double *count = tally->count;
  const struct prices *prices = core_of(problem)->prices;
  double packets = fmax(1, 8.0 * (double)value_size(flags) / simd_bytes((enum simd)recipe->simd));
  double total = count[DECODES] * decode_cycles(problem, recipe, packets) * packets;
  /* A complex product is two real ones, and some shuffling. */
  for (int event = 0; event < EVENT_COUNT; event++)
    total += count[event] * (prices->event[event].fixed +
                             prices->event[event].per_packet * packets * components(flags));
  if (flags & SPMV_COMPLEX)
    total += 2 * count[TERMS] + 2 * packets * count[GATHER_STEPS];
  if (recipe->padding == PADDING_SKIPPED)
    total += prices->skipping * count[RUN_STEPS];
  if (recipe->simd == SIMD_AVX512 && !(flags & SPMV_FLOAT))
    total += prices->full_width * count[GATHER_STEPS];
  if (recipe->simd == SIMD_AVX512 && !(flags & SPMV_COMPLEX))
    return total + prices->mask_register * count[MASKINGS];
  /* Without mask registers, a mask is built for each register; by runs too, if they have no stored
   * zeros to stand in for it. */
  return total +
         packets *
             (prices->built_mask * count[MASKINGS] +
              (slot_bytes(problem->matrix, recipe) ? 0 : prices->run_mask * count[RUN_STEPS]));
}

static double layout_bytes(const struct problem *problem, const struct recipe *recipe,
                           const struct tally *tally) {
  const spmv_matrix *A = problem->matrix;
  double slots =
      tally->count[SLOTS] - (recipe->padding == PADDING_SKIPPED ? tally->count[GAPS] : 0);
  return tally->count[STRUCTURE_BYTES] + slots * (double)slot_bytes(A, recipe);
}

/* x is read, y is fetched and written back, and a prepared x is written and read again. */
static double vector_bytes(const struct problem *problem, const struct recipe *recipe) {
  const spmv_matrix *A = problem->matrix;
  double size = (double)value_size(A->flags), x = (double)smaller(A->cols, A->entries) * size,
         y = (double)A->rows * size;
  return x * (prepares_x(recipe) ? 4 : 1) + y * (recipe->encoding == ENCODING_BY_ROW ? 2.5 : 1.5);
}

static double streaming_seconds(const struct problem *problem, double bytes, int threads) {
  const struct target *target = &problem->target;
  /* Products run alternately forward and backward, so each cache serves as much as it holds. The
   * shared one is shared with other programs too. */
  double near = fmin(bytes, 0.8 * (double)target->core_cache * threads);
  double shared = fmin(bytes - near, 0.4 * (double)target->shared_cache);
  return (near / core_cache_speed + shared / core_of(problem)->shared_cache_speed +
          (bytes - near - shared) / memory_speed) /
         threads;
}

enum level { FIRST_CACHE, CORE_CACHE };

static double miss_share(const struct problem *problem, const struct recipe *recipe,
                         enum level level) {
  const struct profile *profile = problem->profile;
  if (!profile)
    return 0;
  const struct misses *misses = level == FIRST_CACHE ? &profile->first_cache : &profile->core_cache;
  if (recipe->columns == COLUMNS_HOT_FIRST)
    return misses->hot_first;
  /* Diagonals a power of two apart collide in the simulated cache, but a real one streams them. */
  return misses->natural * (profile->stencil.shapes ? 1 - profile->stencil.coverage : 1);
}

/* Arithmetic and streaming overlap, but never perfectly. */
static double overlap(double a, double b) { return pow(pow(a, 1.4) + pow(b, 1.4), 1 / 1.4); }

static double seconds_on(const struct problem *problem, const struct recipe *recipe,
                         const struct tally *tally, int threads) {
  const spmv_matrix *A = problem->matrix;
  double computing = cycles(problem, recipe, tally) * cycle / threads;
  double streaming = streaming_seconds(
      problem, layout_bytes(problem, recipe, tally) + vector_bytes(problem, recipe), threads);
  double missing = (miss_share(problem, recipe, FIRST_CACHE) * first_miss_seconds +
                    miss_share(problem, recipe, CORE_CACHE) * core_miss_seconds) *
                   (double)A->entries / threads;
  double preparing = prepares_x(recipe) ? (double)smaller(A->cols, A->entries) *
                                              core_of(problem)->prices->prepared * cycle / threads
                                        : 0;

  return overlap(computing, streaming) + missing + preparing +
         (threads > 1) * team_seconds * (1 + prepares_x(recipe));
}

struct estimate estimate_product(const struct problem *problem, const struct recipe *recipe,
                                 const struct tally *tally) {
  /* A thread must bring at least what it costs. */
  double alone = seconds_on(problem, recipe, tally, 1);
  int threads = (int)fmax(1, fmin(problem->threads, alone / (1.5 * team_seconds)));
  return (struct estimate){seconds_on(problem, recipe, tally, threads),
                           layout_bytes(problem, recipe, tally), threads};
}

int64_t relative_work(const struct problem *problem, const struct recipe *recipe,
                      const struct tally *tally) {
  double bytes = layout_bytes(problem, recipe, tally) + 12.0 * 8 * tally->count[SLICES];
  return 1 + (int64_t)overlap(cycles(problem, recipe, tally),
                              bytes / core_of(problem)->shared_cache_speed / cycle);
}

static bool waits_for_memory(const struct problem *problem, const struct recipe *recipe,
                             const struct tally *tally) {
  double bytes = layout_bytes(problem, recipe, tally) + vector_bytes(problem, recipe);
  return bytes > 0.4 * (double)problem->target.shared_cache &&
         miss_share(problem, recipe, CORE_CACHE) < 0.1;
}

int streams_that_pay(const struct problem *problem, const struct recipe *recipe,
                     const struct tally *tally) {
  /* Going round the streams takes registers, which a small share of the bytes does not repay. */
  const double values = layout_bytes(problem, recipe, tally) - tally->count[STRUCTURE_BYTES];
  if (!waits_for_memory(problem, recipe, tally) || 4 * values < vector_bytes(problem, recipe))
    return 1;
  const bool gathers =
      2 * (tally->count[GATHER_STEPS] + 2 * tally->count[PAIR_STEPS]) > tally->count[DECODES];
  return gathers ? core_of(problem)->streams_beside_gathers : core_of(problem)->streams;
}

bool prefetch_pays(const struct problem *problem, const struct recipe *recipe,
                   const struct tally *tally) {
  return core_of(problem)->prefetch && waits_for_memory(problem, recipe, tally);
}

bool streamed_stores_pay(const struct problem *problem, const struct recipe *recipe,
                         const struct tally *tally) {
  const struct core *core = core_of(problem);
  const double y = (double)problem->matrix->rows * (double)value_size(problem->matrix->flags);
  return recipe->simd != SIMD_NEON &&
         layout_bytes(problem, recipe, tally) + vector_bytes(problem, recipe) >
             fmax(core->streamed_from_caches * (double)problem->target.shared_cache,
                  core->streamed_from_y * y);
}
