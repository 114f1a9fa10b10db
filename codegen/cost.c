#include "codegen/cost.h"

#include "codegen/encoder.h"

/* The constants were fitted to timings on a Skylake server core. Only their ratios steer a choice,
 * and those differ far less between cores than the speeds do. */
static const double cycle = 0.42e-9;

/* Bytes a second that one core can stream from its own cache, the shared one, and memory. */
static const double core_cache_speed = 60e9, shared_cache_speed = 17e9, memory_speed = 9.5e9;

/* A load of x that misses the core's cache, when several are in flight. */
static const double miss_seconds = 3.5e-9;

/* Waking a spinning team and waiting for it, with each y that crosses between caches. */
static const double team_seconds = 2.5e-6;

/* Cycles: a fixed number, and so many for each register that a vector takes. */
struct price {
  double fixed, per_packet;
};

static const struct price event_price[EVENT_COUNT] = {
    [TERMS] = {1.7, 0},         [ROWS] = {4, 0},          [SLICES] = {5, 1},
    [SCATTERS] = {9, 0},        [RUN_STEPS] = {1.8, 0.7}, [GATHER_STEPS] = {9, 0},
    [FIXED_STEPS] = {0.5, 0.7}, [SURPRISES] = {10, 0}};

static struct price decode_price(const struct problem *problem, const struct recipe *recipe) {
  switch (recipe->encoding) {
  case ENCODING_PLAIN: return (struct price){0, 0.3};
  case ENCODING_FLOAT: return (struct price){0, 0.8};
  case ENCODING_BYTE: return (struct price){0, 1.2};
  case ENCODING_TABLE:
    return table_fits_register(problem, recipe) ? (struct price){0.2, 1.3} : (struct price){8, 0};
  default: return (struct price){0, 0};
  }
}

static double cycles(const struct problem *problem, const struct recipe *recipe,
                     const struct tally *tally) {
  unsigned flags = problem->matrix->flags;
  const double *count = tally->count;
  double packets = fmax(1, 8.0 * (double)value_size(flags) / simd_bytes((enum simd)recipe->simd)) *
                   components(flags);
  struct price decode = decode_price(problem, recipe);
  double total = count[DECODES] * (decode.fixed + decode.per_packet * packets);
  for (int event = 0; event < EVENT_COUNT; event++)
    total += count[event] * (event_price[event].fixed + event_price[event].per_packet * packets);
  if (flags & SPMV_COMPLEX)
    total += 2 * count[TERMS] + 4 * count[GATHER_STEPS];
  if (recipe->padding == PADDING_SKIPPED)
    total += 1.2 * count[RUN_STEPS];
  /* Full-width registers close a port that assembling a gather needs. */
  if (recipe->simd == SIMD_AVX512 && !(flags & SPMV_FLOAT))
    total += 2.5 * count[GATHER_STEPS];
  /* Without mask registers, or stored zeros to stand in for them, each run builds its mask. */
  if (recipe->simd != SIMD_AVX512 && !slot_bytes(problem->matrix, recipe))
    total += (1 + 0.7 * packets) * count[RUN_STEPS];
  return total;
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

static double streaming_seconds(const struct target *target, double bytes, int threads) {
  /* Products run alternately forward and backward, so each cache serves as much as it holds. The
   * shared one is shared with other programs too. */
  double near = fmin(bytes, 0.8 * (double)target->core_cache * threads);
  double shared = fmin(bytes - near, 0.4 * (double)target->shared_cache);
  return (near / core_cache_speed + shared / shared_cache_speed +
          (bytes - near - shared) / memory_speed) /
         threads;
}

static double miss_share(const struct problem *problem, const struct recipe *recipe) {
  if (!problem->profile)
    return 0;
  return recipe->columns == COLUMNS_HOT_FIRST ? problem->profile->misses_hot_first
                                              : problem->profile->misses;
}

static double seconds_on(const struct problem *problem, const struct recipe *recipe,
                         const struct tally *tally, int threads) {
  const spmv_matrix *A = problem->matrix;
  double computing = cycles(problem, recipe, tally) * cycle / threads;
  double streaming = streaming_seconds(
      &problem->target, layout_bytes(problem, recipe, tally) + vector_bytes(problem, recipe),
      threads);
  double missing = miss_share(problem, recipe) * (double)A->entries * miss_seconds / threads;
  double preparing =
      prepares_x(recipe) ? (double)smaller(A->cols, A->entries) * 3 * cycle / threads : 0;
  /* Arithmetic and streaming overlap, but never perfectly. */
  return hypot(computing, streaming) + missing + preparing +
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
  return 1 + (int64_t)hypot(cycles(problem, recipe, tally), bytes / shared_cache_speed / cycle);
}

bool prefetch_pays(const struct problem *problem, const struct recipe *recipe,
                   const struct tally *tally) {
  double bytes = layout_bytes(problem, recipe, tally) + vector_bytes(problem, recipe);
  return bytes > (double)problem->target.core_cache * problem->threads &&
         miss_share(problem, recipe) < 0.1;
}
