#include "codegen/formats/row_major.h"

#include "base/error.h"
#include "base/threads/parallel.h"
#include "codegen/formats/blocks.h"
#include "codegen/formats/coefficients.h"
#include "codegen/formats/in_place.h"
#include "codegen/prebuilt.h"
#include "matrix/sample.h"

/* How a row may be like the one before. templates/cpu/spmm.h explains each. */
enum link { UNLINKED, ALIKE, SHIFTED, REPEATED };

/* The most rows with the same columns that share their loads. More would leave too few registers
 * for each one's sums. */
enum { MOST_ALIKE = 3 };

/* The lanes of a vector: a register of doubles in AVX-512, and the unit of the model's steps. */
enum { MOST_LANES = 8 };

/* The vectors of sums for a row in one pass. Eight registers cover the latency of two multiply-add
 * units. The rows of a bundle fill the registers with fewer each. */
enum { MOST_SUM_REGISTERS = 8, MOST_BUNDLED_SUMS = 4 };

/* Rows of X are prefetched only if each fills a cache line. With shorter ones the core has enough
 * loads in flight by itself, and the extra instructions made products up to 1.45 times as slow. */
enum { LEAST_PREFETCHED_BYTES = 64 };

/* A core overlaps the work of rows with fewer entries than this. */
enum { LONG_ROW = 48 };

static enum link link_of(const struct recipe *recipe) {
  if (block_rows(recipe))
    return ALIKE;
  if (!recipe_get(recipe, &coefficients_parameter))
    return UNLINKED;
  return coefficients_of(recipe) == COEFFICIENTS_CONSTANT ? REPEATED : SHIFTED;
}

static int bundle_of(const struct recipe *recipe) {
  return link_of(recipe) == ALIKE ? block_rows(recipe) : link_of(recipe) == SHIFTED ? 4 : 1;
}

static bool is_linked(const spmv_matrix *A, int64_t row, enum link link) {
  if (row == 0 || link == ALIKE)
    return row > 0 && rows_are_alike(A, row - 1, 2);
  const int64_t begin = row_begin(A, row), length = row_length(A, row);
  if (length != row_length(A, row - 1))
    return false;
  int64_t difference = 0;
  for (int64_t k = begin; k < begin + length; k++)
    difference |= column_of(A, k) - column_of(A, k - length) - 1;
  return !difference && (link == SHIFTED || length == 0 ||
                         memcmp(value_of(A, begin), value_of(A, begin - length),
                                (size_t)length * value_size(A->flags)) == 0);
}

/* The share of the entries that are in a whole bundle, or in a run of repeated rows. */
static double linked_share(const spmv_matrix *A, const struct recipe *recipe) {
  enum { SAMPLES = 64, LONGEST_SAMPLED = 1024 };
  const int64_t samples = smaller(SAMPLES, A->entries), reach = larger(bundle_of(recipe), 2) - 1;
  int found = 0;
  for (int64_t s = 0; s < samples; s++) {
    const int64_t row = row_of_entry(A, sample_position(A->entries, samples, s));
    int64_t first = row, last = row;
    if (row_length(A, row) > LONGEST_SAMPLED)
      continue;
    while (last - first < reach && is_linked(A, first, link_of(recipe)))
      first--;
    while (last - first < reach && last + 1 < A->rows && is_linked(A, last + 1, link_of(recipe)))
      last++;
    found += last - first == reach;
  }
  return found / (double)larger(samples, 1);
}

/* The values in one register. */
static int widest_lanes(const spmv_matrix *A, enum simd simd) {
  return (int)clamp(simd_bytes(simd) / (int64_t)value_size(A->flags), 2, MOST_LANES);
}

/* There are fewer lanes if the block is narrower than a register. A run of repeated rows is wide.
 */
static int lanes_for(const struct problem *problem, const struct recipe *recipe, enum simd simd) {
  int lanes = widest_lanes(problem->matrix, simd);
  while (link_of(recipe) != REPEATED && problem->vectors && lanes > 2 && lanes > problem->vectors)
    lanes /= 2;
  return lanes;
}

static void add_rows(struct candidates *candidates, const struct problem *problem,
                     struct candidate candidate) {
  struct recipe *recipe = &candidate.recipe;
  const enum link link = link_of(recipe);
  const bool x_misses =
      problem->profile->core_cache.natural > 0.1 && link <= ALIKE &&
      problem->vectors * (int64_t)value_size(problem->matrix->flags) >= LEAST_PREFETCHED_BYTES;
  recipe_choose(recipe, &problem->wanted, &simd_parameter, (int)problem->target.simd);
  recipe_choose(recipe, &problem->wanted, &prefetch_parameter, x_misses ? ON : OFF);
  if (!target_runs(&problem->target, simd_of(recipe)))
    return;
  const spmv_matrix *A = problem->matrix;
  const int lanes = lanes_for(problem, recipe, simd_of(recipe));
  const double linked = link ? linked_share(A, recipe) : 0,
               lone = link == REPEATED ? 1 - linked : 1 - linked + linked / bundle_of(recipe),
               vectors = (double)divide_up(problem->vectors, lanes), passes = ceil(vectors / 4),
               entries = (double)A->entries, rows = (double)A->rows;
  /* A step is the work of eight lanes. A narrow vector takes as long as a whole register. */
  const double steps = vectors * (double)widest_lanes(A, simd_of(recipe)) / 8,
               linked_steps = link == REPEATED
                                  ? (double)problem->vectors / 8
                                  : steps * (link == ALIKE ? 1 / sqrt(bundle_of(recipe)) : 1);
  candidate.tally = tally_in_place(problem, PLAIN_ROWS);
  double *count = candidate.tally.count;
  count[TERMS] = entries * passes * (0.3 * (link == REPEATED ? lone : 1) + 0.5 * lone);
  count[FIXED_STEPS] = (1.5 * entries + 3 * rows) * (steps + linked * (linked_steps - steps));
  count[ROWS] =
      rows * passes * (link == REPEATED ? 12 * lone + 1 : 2 + 2 * lone + (link != UNLINKED));
  /* A lone row of the linked formats has one sum, and waits for each addition. */
  if (link != UNLINKED && vectors < 2)
    count[TERMS] += entries * (1 - linked) * 0.5;
  /* A lone row that is narrower than a vector is multiplied by one column of X at a time. */
  if (link == REPEATED && problem->vectors < lanes)
    count[TERMS] += entries * lone * (double)problem->vectors;
  /* With few sums the additions wait for each other, unless rows are short enough to overlap. */
  if (vectors <= 2)
    count[TERMS] +=
        entries * (link == REPEATED ? lone : 1) * fmin(entries / fmax(rows, 1) / LONG_ROW, 1);
  count[MISPREDICTIONS] *= passes;
  count[SLOTS] *= link == REPEATED ? lone : 1;
  count[STRUCTURE_BYTES] = count[STRUCTURE_BYTES] * lone + (link ? rows : 0);
  add_for_cpu(candidates, problem, candidate);
}

spmv_status propose_plain_rows(const struct problem *problem, struct candidate candidate,
                               struct candidates *candidates) {
  add_rows(candidates, problem, candidate);
  return SPMV_OK;
}

spmv_status propose_alike_rows(const struct problem *problem, struct candidate candidate,
                               struct candidates *candidates) {
  for (int side = 2; side <= MOST_ALIKE; side++) {
    recipe_set(&candidate.recipe, &block_parameter, 11 * side);
    add_rows(candidates, problem, candidate);
  }
  return SPMV_OK;
}

spmv_status propose_shifted_rows(const struct problem *problem, struct candidate candidate,
                                 struct candidates *candidates) {
  const int last =
      problem->options->values == VALUES_CHANGING ? COEFFICIENTS_STORED : COEFFICIENTS_CONSTANT;
  /* Shifted rows share only their indices. That is not worth more passes, each of which would take
   * a short piece of several rows of X and Y, and so defeat the core's prefetcher. */
  const bool too_wide =
      !*problem->wanted.strategy &&
      problem->vectors > MOST_BUNDLED_SUMS * widest_lanes(problem->matrix, problem->target.simd);
  for (int from = too_wide ? COEFFICIENTS_CONSTANT : COEFFICIENTS_STORED; from <= last; from++) {
    recipe_set(&candidate.recipe, &coefficients_parameter, from);
    add_rows(candidates, problem, candidate);
  }
  return SPMV_OK;
}

struct marking {
  const spmv_matrix *matrix;
  enum link link;
  uint8_t *linked;
};

static void mark_rows(void *context, int64_t first, int64_t end, int thread) {
  const struct marking *on = context;
  (void)thread;
  for (int64_t row = first; row < end; row++)
    on->linked[row] = is_linked(on->matrix, row, on->link);
}

spmv_status pack_row_major(const struct problem *problem, const struct candidate *choice,
                           struct host_layout *layout) {
  const spmv_matrix *A = problem->matrix;
  const enum link link = link_of(&choice->recipe);
  struct cut cut = default_cut(problem);
  cut.splits_rows = false;
  cut.multiple = bundle_of(&choice->recipe);
  TRY(pack_in_place_cut(problem, PLAIN_ROWS, cut, layout));
  if (link == UNLINKED)
    return SPMV_OK;
  uint8_t *linked = layout_allocate(layout, LENGTHS, A->rows, 1);
  if (!linked)
    return SPMV_ERROR_MEMORY;
  parallel_ranges(A->rows, threads_for_pass(problem->threads, A->entries), mark_rows,
                  &(struct marking){A, link, linked});
  layout->relies_on_values = link == REPEATED;
  return SPMV_OK;
}

/* Bit s is set if the kernel makes a pass with s sums over a block of this width. It must agree
 * with the loop in templates/cpu/spmm.h. */
static int64_t sums_used(int64_t width, int lanes, int64_t most) {
  int64_t used = 0;
  for (int64_t needed = divide_up(width, lanes), sums = 0; needed > 0; needed -= sums) {
    sums = needed <= most ? needed : most - (needed == most + 1);
    used |= (int64_t)1 << sums;
  }
  return used;
}

/* Whether the prebuilt kernels have the lanes and sums of compiled ones. The others, which are
 * seldom used, have one small kernel for every width. */
static bool is_common(unsigned flags, enum simd simd, bool reproducible) {
  return !(flags & SPMV_COMPLEX) && simd != SIMD_SSE2 && !reproducible;
}

/* These have a prebuilt kernel for every format, and not only for plain rows. */
static bool is_commonest(unsigned flags, enum simd simd) {
  return is_common(flags, simd, false) && !(flags & (SPMV_OFFSETS_64 | SPMV_INDICES_64));
}

/* Neither the lanes nor the sums of a pass change the bits. So a prebuilt kernel for AVX2 serves
 * AVX-512 too. */
void describe_row_major(const struct problem *problem, const struct candidate *choice,
                        struct kernel_description *kernel) {
  const struct recipe *recipe = &choice->recipe;
  const enum link link = link_of(recipe);
  const bool general = kernel->purpose == FOR_PREBUILDING;
  if (general && kernel->simd == SIMD_AVX512)
    kernel->simd = SIMD_AVX2;
  /* SSE2 never fuses, so the built-in kernel gives the same bits. This makes the key match it. */
  if (general && kernel->simd == SIMD_SSE2)
    describe_constant(kernel, "REPRODUCIBLE", true, "terms are added in stored order");
  const bool small =
                 general && !is_common(problem->matrix->flags, kernel->simd, kernel->reproducible),
             any_width = general || link == REPEATED;
  const int lanes = small ? 2 : lanes_for(problem, recipe, kernel->simd);
  describe_index_types(kernel, problem->matrix);
  describe_cpu_arithmetic(kernel, problem->matrix, lanes);
  /* A block that cannot fill a register needs two vectors at most. */
  const bool narrow = !small && lanes < widest_lanes(problem->matrix, kernel->simd);
  const int64_t most = narrow ? 2
                       : small || bundle_of(recipe) > 1
                           ? MOST_BUNDLED_SUMS
                           : MOST_SUM_REGISTERS / constant_value(kernel, "PACKETS");
  if (general && !small && !narrow && link == UNLINKED &&
      is_commonest(problem->matrix->flags, kernel->simd))
    describe_constant(kernel, "PREFETCH", recipe_get(recipe, &prefetch_parameter) == ON,
                      "data is fetched ahead of its use");
  describe_constant(kernel, "STREAMED_STORES",
                    !small && !narrow && !is_complex(problem) && kernel->purpose != FOR_AOT,
                    "a large Y is written past the caches");
  describe_constant(kernel, "VECTORS", general ? 0 : problem->vectors,
                    "columns of X and Y, or 0 for any");
  describe_constant(kernel, "MOST_SUMS", most, "vectors of sums for a row in one pass");
  describe_constant(kernel, "SUMS_USED",
                    any_width ? (2 << most) - 2 : sums_used(problem->vectors, lanes, most),
                    "a bit for each number of them that a pass has");
  describe_constant(kernel, "TAKES_TURNS", link == UNLINKED && constant_value(kernel, "FUSED"),
                    "a narrow row has two sums");
  describe_constant(kernel, "BUNDLE", bundle_of(recipe), "rows that are computed together");
  describe_constant(kernel, "ALIKE", link == ALIKE, "rows share their columns");
  describe_constant(kernel, "SHIFTED", link == SHIFTED, "rows share their diagonals");
  describe_constant(kernel, "REPEATED", link == REPEATED, "rows share their diagonals and values");
  describe_template(kernel, "cpu/spmm.h");
}

static void add_each_width(struct buffer *list, struct prebuilt kernel) {
  if (is_commonest(kernel.flags, prebuilt_simd(&kernel)) ||
      link_of(&kernel.choice.recipe) == UNLINKED)
    for (kernel.vectors = 2; kernel.vectors <= MOST_LANES; kernel.vectors *= 2)
      add_prebuilt(list, kernel);
}

void prebuild_plain_rows(struct buffer *list, struct prebuilt kernel) {
  add_built_in(list, kernel);
  add_each_width(list, kernel);
  add_each_width(list, prebuilt_with(kernel, &prefetch_parameter, ON));
}

void prebuild_alike_rows(struct buffer *list, struct prebuilt kernel) {
  for (int side = 2; side <= MOST_ALIKE; side++)
    add_each_width(list, prebuilt_with(kernel, &block_parameter, 11 * side));
}

void prebuild_shifted_rows(struct buffer *list, struct prebuilt kernel) {
  add_each_width(list, prebuilt_with(kernel, &coefficients_parameter, COEFFICIENTS_STORED));
  add_each_width(list, prebuilt_with(kernel, &coefficients_parameter, COEFFICIENTS_CONSTANT));
}
