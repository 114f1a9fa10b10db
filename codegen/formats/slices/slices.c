#include "codegen/formats/slices/slices.h"

#include "codegen/encodings/encoding.h"
#include "codegen/formats/slices/slicer.h"

/* With fewer of a sample's entries in pairs, finding them costs more than they save. A sample sorts
 * fewer rows together than the whole does, so it finds too few. */
static const double least_paired = 0.15;

enum { GATHER_LOADS = 1, GATHER_HARDWARE };
enum { STORES_CACHED = 1, STORES_STREAMED };

static int other_gather(const struct recipe *recipe) {
  return GATHER_LOADS + GATHER_HARDWARE - recipe_get(recipe, &gather_parameter);
}

struct parameter fill_parameter = {
    {"fill", OPTION_COUNT, "auto", 1, 8, "the fewest entries that make a run"}, .position = 40};
struct parameter pairs_parameter = {
    {"pairs", OPTION_WORD, "auto|off|on", .help = "load neighbouring elements of x together"},
    .position = 90,
    .first_is_off = true};
struct parameter gather_parameter = {{"gather", OPTION_WORD, "auto|loads|hardware",
                                      .help = "scalar loads, or the gather instruction"},
                                     .position = 100,
                                     .first_is_off = true,
                                     .alternative = other_gather};
struct parameter stores_parameter = {
    {"stores", OPTION_WORD, "auto|cached|streamed", .help = "streamed writes y past the caches"},
    .position = 120,
    .first_is_off = true};

struct cut slice_cut(const struct problem *problem) {
  struct cut cut = default_cut(problem);
  cut.most_rows = WINDOW_ROWS;
  cut.multiple = SLICE_LANES;
  return cut;
}

static struct packer packer_of(const struct problem *problem, const struct slicing *slicing) {
  return (struct packer){.cut = slice_cut(problem),
                         .pack_part = slice_part,
                         .shared = slicing,
                         .workspace_bytes = sizeof(struct slicer),
                         .slot_unit = SLICE_LANES};
}

bool refuses_slices(struct candidates *candidates, const struct problem *problem) {
  if (slice_cut(problem).splits_rows || problem->matrix->longest <= MOST_PART_WORK)
    return false;
  decline(candidates, "a row is too long for one lane, and reproducible=yes forbids splitting it");
  return true;
}

spmv_status sample_slices(struct candidate *candidate, const struct problem *problem,
                          const struct slicing *slicing) {
  const struct packer packer = packer_of(problem, slicing);
  return sample_parts(&candidate->tally, problem, &candidate->recipe, &packer);
}

spmv_status sample_with_pairs(struct candidate *candidate, const struct problem *problem,
                              struct slicing *slicing) {
  if (problem->options->reproducible || is_complex(problem))
    return sample_slices(candidate, problem, slicing);
  recipe_choose(&candidate->recipe, &problem->wanted, &pairs_parameter, ON);
  slicing->pairs = recipe_get(&candidate->recipe, &pairs_parameter) == ON;
  TRY(sample_slices(candidate, problem, slicing));
  if (recipe_get(&problem->wanted, &pairs_parameter) ||
      2 * SLICE_LANES * candidate->tally.count[PAIR_STEPS] >=
          least_paired * (double)problem->matrix->entries)
    return SPMV_OK;
  recipe_set(&candidate->recipe, &pairs_parameter, OFF);
  slicing->pairs = false;
  double *count = candidate->tally.count;
  count[GATHER_STEPS] += 2 * count[PAIR_STEPS];
  count[STRUCTURE_BYTES] += SLICE_LANES * sizeof(uint16_t) * count[PAIR_STEPS];
  count[PAIR_STEPS] = 0;
  return SPMV_OK;
}

static bool suits(const struct problem *problem, const struct recipe *recipe,
                  const struct slicing *slicing) {
  const struct encoding *encoding = encoding_of(recipe);
  if (slicing->lists_remainder)
    return encoding == encodings;
  if (slicing->skips_gaps)
    return encoding->expands && simd_of(recipe) == SIMD_AVX512 && !is_complex(problem);
  return !encoding->by_line || !slicing->shaping || has_stored_points(slicing->shaping);
}

void add_slices(struct candidates *candidates, const struct problem *problem,
                struct candidate candidate, const struct slicing *slicing) {
  struct recipe *recipe = &candidate.recipe;
  if (refuses_padding(candidates, problem, candidate.tally.count[SLOTS]))
    return;
  while (next_variant(problem, recipe)) {
    if (!suits(problem, recipe, slicing))
      continue;
    /* The gather instruction is not chosen unasked. Where microcode guards against the Downfall
     * attack it takes four times as long as loads, and a virtual machine does not say if it does.
     */
    recipe_set(recipe, &gather_parameter, slicing->lists_remainder ? 0 : GATHER_LOADS);
    if (!slicing->lists_remainder && !is_complex(problem) &&
        (simd_of(recipe) == SIMD_AVX2 || simd_of(recipe) == SIMD_AVX512))
      recipe_choose(recipe, &problem->wanted, &gather_parameter, GATHER_LOADS);
    recipe_choose(recipe, &problem->wanted, &stores_parameter,
                  streamed_stores_pay(problem, recipe, &candidate.tally) ? STORES_STREAMED
                                                                         : STORES_CACHED);
    candidate.tally.small_table = table_fits_register(problem, recipe);
    add_packed(candidates, problem, candidate, !slicing->skips_gaps && !slicing->lists_remainder);
  }
}

struct slicing slicing_of(const struct recipe *recipe) {
  return (struct slicing){.fill = recipe_get(recipe, &fill_parameter),
                          .pairs = recipe_get(recipe, &pairs_parameter) == ON};
}

spmv_status pack_slices(struct host_layout *layout, const struct problem *problem,
                        const struct candidate *choice, const struct slicing *slicing) {
  struct packer packer = packer_of(problem, slicing);
  packer.step_bytes = choice->tally.count[STRUCTURE_BYTES] - choice->tally.count[PLANE_BYTES];
  packer.slots = choice->tally.count[SLOTS];
  return pack_parts(layout, problem, &choice->recipe, &packer);
}

void describe_slices(struct kernel_description *kernel, const struct problem *problem,
                     const struct candidate *choice, const struct slicing *slicing) {
  const struct recipe *recipe = &choice->recipe;
  const bool general = kernel->purpose == FOR_PREBUILDING;
  describe_constant(kernel, "ANY_STENCIL", general, "a stencil's offsets are data");
  describe_constant(kernel, "SHAPES",
                    slicing->shaping && !general ? slicing->shaping->stencil->shapes : 0,
                    "sets of diagonals with code of their own");
  if (general)
    describe_constant(kernel, "MOST_POINTS", MOST_SHAPE_POINTS, "diagonals in the largest shape");
  describe_constant(kernel, "LISTED_REMAINDER", slicing->lists_remainder,
                    "what fits no shape is listed");
  describe_constant(kernel, "RUNS", general || slicing->fill > 0,
                    "there may be diagonal and broadcast steps");
  describe_constant(kernel, "PAIRS", general ? !is_complex(problem) : slicing->pairs,
                    "there may be steps that gather pairs");
  describe_constant(kernel, "WIDE", general || problem->matrix->cols > NARROW_SPAN,
                    "a column may need more than 16 bits");
  describe_constant(kernel, "SKIP_PADDING", slicing->skips_gaps, "the gaps in a run have no slots");
  describe_cpu_arithmetic(kernel, problem->matrix, SLICE_LANES);
  describe_constant(kernel, "SMALL_TABLE", table_fits_register(problem, recipe),
                    "the table of values fits in a register");
  describe_constant(kernel, "HARDWARE_GATHER",
                    !general && recipe_get(recipe, &gather_parameter) == GATHER_HARDWARE,
                    "x is gathered by one instruction");
  describe_constant(kernel, "STREAMED_STORES",
                    !general && recipe_get(recipe, &stores_parameter) == STORES_STREAMED,
                    "y is written past the caches");
  const int64_t packets = constant_value(kernel, "PACKETS");
  describe_constant(kernel, "RUNNING_SUMS", kernel->reproducible || packets > 2 ? 1 : 4 - packets,
                    "vectors that take a stencil's points in turn");
  if (!slicing->lists_remainder) {
    describe_template(kernel, "cpu/values.h");
    describe_template(kernel, "cpu/gather.h");
  }
  describe_template(kernel, "cpu/groups.h");
  describe_template(kernel, "cpu/cursor.h");
  if (!slicing->lists_remainder)
    describe_template(kernel, "cpu/steps.h");
  if (general || slicing->shaping) {
    describe_template(kernel, general ? "cpu/any_stencil.h" : "cpu/points.h");
    describe_template(kernel, "cpu/shifted.h");
    describe_template(kernel, general ? "cpu/any_shapes.h" : "cpu/shapes.h");
  }
  if (general && !slicing->lists_remainder)
    describe_template(kernel, "cpu/any_stored.h");
  describe_template(kernel, "cpu/slices.h");
}
