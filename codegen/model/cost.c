#include "codegen/model/cost.h"

#include "codegen/encodings/encoding.h"

/* Products run forward and backward in turn, so each cache serves about as much as it holds. The
 * shared one has other programs to serve too. */
static const double core_cache_share = 0.8, shared_cache_share = 0.4;

bool prepares_x(const struct recipe *recipe, const struct tally *tally) {
  return tally->reorders_x || encoding_of(recipe)->scales_x;
}

static double layout_bytes(const struct problem *problem, const struct recipe *recipe,
                           const struct tally *tally) {
  return tally->count[STRUCTURE_BYTES] +
         tally->count[SLOTS] * (double)slot_bytes(encoding_of(recipe), problem->matrix->flags);
}

/* x is read, and y is fetched and written back. A prepared x is written and read again, and an
 * encoding with a value for each row reads those. */
static double vector_bytes(const struct problem *problem, const struct recipe *recipe,
                           const struct tally *tally) {
  const spmv_matrix *A = problem->matrix;
  const bool by_row = encoding_of(recipe)->by_line && !encoding_of(recipe)->scales_x;
  const double size = (double)value_size(A->flags), x = (double)smaller(A->cols, A->entries) * size,
               y = (double)A->rows * size;
  return (double)larger(problem->vectors, 1) *
         (x * (prepares_x(recipe, tally) ? 4 : 1) + y * (by_row ? 2.5 : 1.5));
}

/* The share of the loads of x that miss the first cache, or the second. */
static double miss_share(const struct problem *problem, const struct tally *tally,
                         enum price miss) {
  const struct profile *profile = problem->profile;
  if (!profile)
    return 0;
  const struct misses *misses = miss == FIRST_MISS ? &profile->first_cache : &profile->core_cache;
  if (tally->reorders_x)
    return misses->hot_first;
  /* Diagonals a power of two apart collide in the simulated cache, but a real one streams them. */
  return misses->natural * (profile->stencil.shapes ? 1 - profile->stencil.coverage : 1);
}

static void add_computing(double *amount, const struct problem *problem,
                          const struct recipe *recipe, const struct tally *tally) {
  const unsigned type = problem->matrix->flags;
  const struct encoding *encoding = encoding_of(recipe);
  const double *count = tally->count;
  const double packets = fmax(1, 8.0 * (double)value_size(type) / simd_bytes(simd_of(recipe)));
  const double products = packets * components(type); /* A complex product is two real ones. */
  amount[TERM] = count[TERMS];
  amount[ROW] = count[ROWS];
  amount[SLICE] = count[SLICES];
  amount[SLICE_PACKET] = count[SLICES] * products;
  amount[SCATTER] = count[SCATTERS];
  amount[RUN_STEP] = count[RUN_STEPS];
  amount[RUN_PACKET] = count[RUN_STEPS] * products;
  amount[PAIR_STEP] = count[PAIR_STEPS];
  amount[GATHER_STEP] = count[GATHER_STEPS];
  amount[FIXED_STEP] = count[FIXED_STEPS];
  amount[FIXED_PACKET] = count[FIXED_STEPS] * products;
  amount[BLOCK] = count[BLOCKS];
  amount[MISPREDICTION] = count[MISPREDICTIONS];
  amount[COMPLEX_SHUFFLE] = is_complex(problem) * (count[TERMS] + packets * count[GATHER_STEPS]);
  amount[EXPANDING_LOAD] = count[EXPANSIONS];
  if (tally->small_table)
    amount[SHUFFLE] = count[DECODES] * packets * packets;
  else
    amount[encoding->decoding] = count[DECODES] * (encoding->decoding == LOOK_UP ? 1 : packets);
  /* With AVX-512, a vector of doubles closes a port that assembling a gather needs. */
  if (simd_of(recipe) == SIMD_AVX512 && !(type & SPMV_FLOAT))
    amount[FULL_WIDTH_GATHER] = count[GATHER_STEPS];
  if (simd_of(recipe) == SIMD_AVX512 && !is_complex(problem)) {
    amount[MASK_REGISTER] = count[MASKINGS];
    return;
  }
  /* Without mask registers, a mask is built for each register. Runs need one only if they have no
   * stored zeros to stand in for it. */
  amount[BUILT_MASK] = count[MASKINGS] * packets;
  amount[RUN_MASK] = encoding->fill_slots ? 0 : count[RUN_STEPS] * packets;
}

/* In SpMM, an entry loads a whole row of X, so fewer fit in a cache: the second holds as many rows
 * of 16 as the first holds single elements. A row's later cache lines cost less than its first. */
static void add_misses(double *amount, const struct problem *problem, const struct tally *tally) {
  const double first = miss_share(problem, tally, FIRST_MISS),
               second = miss_share(problem, tally, SECOND_MISS),
               further = (double)larger(problem->vectors, 1) - 1,
               lines = further * (double)value_size(problem->matrix->flags) / 64,
               loads = (double)problem->matrix->entries * (1 + lines / 2);
  amount[FIRST_MISS] = first * loads;
  amount[SECOND_MISS] = (second + fmax(first - second, 0) * fmin(further / 32, 0.5)) * loads;
}

struct demand demand_of(const struct problem *problem, const struct recipe *recipe,
                        const struct tally *tally) {
  const spmv_matrix *A = problem->matrix;
  struct demand demand = {.bytes = layout_bytes(problem, recipe, tally) +
                                   vector_bytes(problem, recipe, tally),
                          .loops = 1 + prepares_x(recipe, tally)};
  add_computing(demand.amount, problem, recipe, tally);
  add_misses(demand.amount, problem, tally);
  demand.amount[PREPARED_ELEMENT] =
      prepares_x(recipe, tally) ? (double)smaller(A->cols, A->entries) : 0;
  return demand;
}

/* The sum of price times amount, from `first` to before `end`. */
static double total(const double *amount, const struct prices *prices, enum price first,
                    enum price end) {
  double sum = 0;
  for (enum price price = first; price < end; price++)
    sum += amount[price] * prices->of[price];
  return sum;
}

/* Each thread brings its own cache and its own path to the shared one. Memory is the machine's, so
 * its bandwidth stops growing with the threads. */
static double streaming(double bytes, const struct prices *prices, const struct target *target,
                        int threads) {
  const double near = fmin(bytes, core_cache_share * (double)target->core_cache * threads),
               shared = fmin(bytes - near, shared_cache_share * (double)target->shared_cache),
               far = bytes - near - shared;
  const double from_caches =
      near * prices->of[CORE_KILOBYTE] + shared * prices->of[SHARED_KILOBYTE];
  return 1e-3 * (from_caches / threads +
                 far * fmax(prices->of[MEMORY_KILOBYTE] / threads, prices->of[MACHINE_KILOBYTE]));
}

double streaming_seconds(const struct problem *problem, double bytes) {
  return 1e-9 *
         streaming(bytes, core_of(&problem->target)->prices, &problem->target, problem->threads);
}

double copying_seconds(const struct problem *problem, int64_t vectors, int64_t batch) {
  const spmv_matrix *A = problem->matrix;
  const double *price = core_of(&problem->target)->prices->of,
               elements = (double)(A->rows + A->cols) * (double)batch,
               /* A copy is read, and written over memory that must first be fetched. */
      moving = 1.25 * streaming_seconds(problem, 2 * elements * (double)value_size(A->flags));
  const double alone = 2 * price[PREPARED_ELEMENT] * elements,
               shared = alone / problem->threads + 2 * price[HANDOVER];
  return (double)vectors / (double)batch * (moving + 1e-9 * fmin(alone, shared));
}

/* Computing and streaming overlap, but never perfectly: two equal times take 1.64 of one. */
static double overlap(double a, double b) { return sqrt(a * a + 0.69 * a * b + b * b); }

/* A thread beyond the second adds this share to the cost of a handover. */
static const double further_thread = 1.0 / 16;

static double seconds_on(double computing, double waiting, const struct demand *demand,
                         const struct prices *prices, const struct target *target, int threads) {
  const double handovers = threads > 1 ? demand->loops * (1 + further_thread * (threads - 2)) : 0;
  return 1e-9 * (overlap(computing / threads, streaming(demand->bytes, prices, target, threads)) +
                 waiting / threads + handovers * prices->of[HANDOVER]);
}

double predict_seconds(const struct demand *demand, const struct prices *prices,
                       const struct target *target, int threads) {
  return seconds_on(total(demand->amount, prices, TERM, FIRST_MISS),
                    total(demand->amount, prices, FIRST_MISS, CORE_KILOBYTE), demand, prices,
                    target, threads);
}

/* The estimate is the least over the thread counts, so less work can never be predicted to take
 * longer. Each count tried is about 1.5 times the last, which is as fine as the model can tell. */
struct estimate estimate_product(const struct problem *problem, const struct recipe *recipe,
                                 const struct tally *tally) {
  const struct demand demand = demand_of(problem, recipe, tally);
  const struct prices *prices = core_of(&problem->target)->prices;
  const double computing = total(demand.amount, prices, TERM, FIRST_MISS),
               waiting = total(demand.amount, prices, FIRST_MISS, CORE_KILOBYTE);
  struct estimate best = {INFINITY, layout_bytes(problem, recipe, tally), 1};
  for (int threads = 1, last = 0; last < problem->threads;
       last = threads, threads = (int)smaller(threads + larger(threads / 2, 1), problem->threads)) {
    const double seconds =
        seconds_on(computing, waiting, &demand, prices, &problem->target, threads);
    if (seconds < best.seconds)
      best = (struct estimate){seconds, best.bytes, threads};
  }
  return best;
}

/* Besides its search, a packer sorts each row, chooses an entry for each slot, and writes each byte
 * to a page that the system must first clear. */
double packing_seconds(const struct problem *problem, const struct recipe *recipe,
                       const struct tally *tally) {
  const double per_row = 16, per_slot = 2.2, per_byte = 0.2;
  return set_up_seconds(&problem->target, 1e-9) *
         (tally->count[PACKING_WORK] + per_row * (double)problem->matrix->rows +
          per_slot * tally->count[SLOTS] + per_byte * layout_bytes(problem, recipe, tally)) /
         problem->threads;
}

int64_t relative_work(const struct problem *problem, const struct recipe *recipe,
                      const struct tally *tally) {
  enum { VECTOR_BYTES_PER_SLICE = 96, UNITS_PER_NANOSECOND = 4 };
  const struct prices *prices = core_of(&problem->target)->prices;
  const double bytes =
      layout_bytes(problem, recipe, tally) + VECTOR_BYTES_PER_SLICE * tally->count[SLICES];
  double amount[PRICE_COUNT] = {0};
  add_computing(amount, problem, recipe, tally);
  return 1 + (int64_t)(UNITS_PER_NANOSECOND * overlap(total(amount, prices, TERM, FIRST_MISS),
                                                      1e-3 * bytes * prices->of[SHARED_KILOBYTE]));
}

bool waits_for_memory(const struct problem *problem, const struct recipe *recipe,
                      const struct tally *tally) {
  const double bytes = layout_bytes(problem, recipe, tally) + vector_bytes(problem, recipe, tally);
  return bytes > shared_cache_share * (double)problem->target.shared_cache &&
         miss_share(problem, tally, SECOND_MISS) < 0.1;
}

int streams_that_pay(const struct problem *problem, const struct recipe *recipe,
                     const struct tally *tally) {
  /* Going round the streams takes registers, which a small share of the bytes does not repay. */
  const double values = layout_bytes(problem, recipe, tally) - tally->count[STRUCTURE_BYTES];
  if (!waits_for_memory(problem, recipe, tally) ||
      4 * values < vector_bytes(problem, recipe, tally))
    return 1;
  const struct core *core = core_of(&problem->target);
  const bool gathers =
      2 * (tally->count[GATHER_STEPS] + 2 * tally->count[PAIR_STEPS]) > tally->count[DECODES];
  return gathers ? core->streams_beside_gathers : core->streams;
}

bool streamed_stores_pay(const struct problem *problem, const struct recipe *recipe,
                         const struct tally *tally) {
  const struct core *core = core_of(&problem->target);
  const double y = (double)problem->matrix->rows * (double)value_size(problem->matrix->flags);
  return simd_of(recipe) != SIMD_NEON &&
         layout_bytes(problem, recipe, tally) + vector_bytes(problem, recipe, tally) >
             fmax(core->streamed_from_caches * (double)problem->target.shared_cache,
                  core->streamed_from_y * y);
}
