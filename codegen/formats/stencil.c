/* stencil: slices that lie on the same few diagonals, whose offsets are compiled in, so that no
 * index is stored. Masks handle the boundaries, and any entry that does not fit is packed as in
 * `runs`, or just listed if there are very few. The values are stored slice by slice, or once for
 * the whole stencil if they are constant, or for the upper diagonals alone if they are symmetric.
 * With four lanes:
 *
 *     a b . . . .     offsets    -1       0        +1
 *     b c d . . .     masks      1110     1111     1111
 *     . d e f . .     stored     0 b d f  a c e g  b d f h
 *     . . f g h .     symmetric  (shift)  a c e g  b d f h                                   */
#include "base/memory.h"
#include "base/threads/parallel.h"
#include "codegen/formats/coefficients.h"
#include "codegen/formats/row_major.h"
#include "codegen/formats/slices/slices.h"
#include "codegen/formats/sweeps/sweeps.h"
#include "codegen/prebuilt.h"

enum { REMAINDER_SLICED = 1, REMAINDER_LISTED };

struct parameter coefficients_parameter = {{"coefficients", OPTION_WORD,
                                            "auto|stored|constant|symmetric",
                                            .help = "where a stencil's values come from"},
                                           .position = 50,
                                           .first_is_off = true,
                                           .compresses = true};
static struct parameter remainder_parameter = {
    {"remainder", OPTION_WORD, "auto|sliced|listed",
     .help = "how the entries that fit no stencil are kept"},
    .position = 55,
    .first_is_off = true,
    .compresses = true};

/* Listing the remainder makes the kernel a third of the size. But a listed entry takes as long as
 * some tens of entries on a shape, so only this share may be listed. */
static const double most_listed_share = 0.002;

/* More planes are more streams than a core's prefetcher can follow. */
enum { MOST_PLANES = 10 };

/* Numbers the distinct distances from the main diagonal. Returns how many there are. */
static int number_planes(struct shaping *shaping) {
  struct shape *planes = &shaping->planes;
  for (int s = 0; s < shaping->stencil->shapes; s++)
    for (int j = 0; j < shaping->stencil->shape[s].points; j++) {
      int32_t distance = abs(shaping->stencil->shape[s].offset[j]);
      if (shape_point(planes, distance) >= 0 || planes->points == MOST_SHAPE_POINTS)
        continue;
      int at = planes->points++;
      for (; at > 0 && planes->offset[at - 1] > distance; at--)
        planes->offset[at] = planes->offset[at - 1];
      planes->offset[at] = distance;
    }
  return planes->points;
}

/* Gives each three adjacent points their shifted accumulators. Returns false if the shape has too
 * few such points. */
static bool share_loads(const struct shape *shape, uint8_t accumulator_of[MOST_SHAPE_POINTS]) {
  enum { LEAST_SHARED_LOADS = 2 }; /* One would not repay moving the sums. */
  int shared = 0;
  for (int last = SHARING_POINTS - 1; last < shape->points; last++) {
    const int first = last - (SHARING_POINTS - 1);
    if (accumulator_of[first] != UNSHARED ||
        shape->offset[first] + (last - first) != shape->offset[last])
      continue;
    for (int j = first; j <= last; j++)
      accumulator_of[j] = (uint8_t)(last - j);
    shared++;
  }
  return shared >= LEAST_SHARED_LOADS;
}

static void find_shaping(struct shaping *shaping, const struct problem *problem,
                         const struct recipe *recipe) {
  const bool constant = coefficients_of(recipe) == COEFFICIENTS_CONSTANT;
  *shaping = (struct shaping){
      constant ? &problem->profile->constant_stencil : &problem->profile->stencil, constant};
  if (coefficients_of(recipe) == COEFFICIENTS_SYMMETRIC)
    number_planes(shaping);
  memset(shaping->accumulator_of, UNSHARED, sizeof shaping->accumulator_of);
  for (int s = 0; constant && !problem->options->reproducible && s < shaping->stencil->shapes; s++)
    shaping->shifted_shapes |= share_loads(&shaping->stencil->shape[s], shaping->accumulator_of[s])
                               << s;
}

/* Packing needs these, and describing a kernel does not. */
static void index_shapes(struct shaping *shaping) {
  for (int s = 0; s < shaping->stencil->shapes; s++)
    index_points(&shaping->index[s], &shaping->stencil->shape[s]);
  index_points(&shaping->plane_index, &shaping->planes);
}

static struct slicing stencil_slicing(const struct shaping *shaping, const struct recipe *recipe) {
  struct slicing slicing = slicing_of(recipe);
  slicing.shaping = shaping;
  slicing.lists_remainder = recipe_get(recipe, &remainder_parameter) == REMAINDER_LISTED;
  return slicing;
}

static spmv_status add_with_remainder(struct candidates *candidates, const struct problem *problem,
                                      struct candidate *candidate, const struct shaping *shaping,
                                      int remainder) {
  const bool has_runs = remainder == REMAINDER_SLICED && !problem->options->reproducible;
  recipe_set(&candidate->recipe, &remainder_parameter, has_stored_points(shaping) ? 0 : remainder);
  recipe_set(&candidate->recipe, &fill_parameter, has_runs ? 4 : 0);
  const struct slicing slicing = stencil_slicing(shaping, &candidate->recipe);
  TRY(sample_slices(candidate, problem, &slicing));
  const bool too_many =
      candidate->tally.count[TERMS] > most_listed_share * (double)problem->matrix->entries + 64;
  if (!slicing.lists_remainder || !too_many || recipe_get(&problem->wanted, &remainder_parameter))
    add_slices(candidates, problem, *candidate, &slicing);
  return SPMV_OK;
}

static spmv_status propose(const struct problem *problem, struct candidate candidate,
                           struct candidates *candidates) {
  if (!problem->profile->stencil.shapes)
    return decline(candidates, "too few of the rows share their diagonals");
  if (refuses_slices(candidates, problem))
    return SPMV_OK;
  for (int from = COEFFICIENTS_STORED; from <= COEFFICIENTS_SYMMETRIC; from++) {
    struct shaping shaping;
    recipe_set(&candidate.recipe, &coefficients_parameter, from);
    find_shaping(&shaping, problem, &candidate.recipe);
    const bool symmetric = problem->profile->symmetry > 0.9 && shaping.planes.points <= MOST_PLANES;
    if (!shaping.stencil->shapes || (from == COEFFICIENTS_SYMMETRIC && !symmetric))
      continue;
    const size_t before = candidates->list.size;
    index_shapes(&shaping);
    if (!has_stored_points(&shaping))
      TRY(add_with_remainder(candidates, problem, &candidate, &shaping, REMAINDER_LISTED));
    if (candidates->list.size == before)
      TRY(add_with_remainder(candidates, problem, &candidate, &shaping, REMAINDER_SLICED));
  }
  return SPMV_OK;
}

static spmv_status add_constants(struct host_layout *layout, const struct stencil *stencil,
                                 size_t size) {
  struct buffer constants = {0};
  for (int s = 0; s < stencil->shapes; s++)
    for (int j = 0; j < stencil->shape[s].points; j++)
      buffer_append(&constants, stencil->shape[s].value[j], size);
  return layout_adopt(layout, COEFFICIENTS, &constants);
}

struct plane_filling {
  const struct shaping *shaping;
  const spmv_matrix *matrix;
};

/* Plane p holds, at i, the entry (i, i + its distance) if that is there and finite, and else zero.
 */
static void fill_planes(void *context, int64_t first, int64_t end, int thread) {
  const struct shaping *shaping = ((struct plane_filling *)context)->shaping;
  const spmv_matrix view = arrays_of(((struct plane_filling *)context)->matrix), *A = &view;
  char *data = (char *)shaping->plane_values;
  (void)thread;
  size_t size = value_size(A->flags);
  const struct shape *planes = &shaping->planes;
  for (int p = 0; p < planes->points; p++)
    memset(data + (size_t)(p * shaping->plane_size + first) * size, 0,
           (size_t)(end - first) * size);
  for (int64_t i = first; i < smaller(end, A->rows); i++)
    for (int64_t k = row_begin(A, i), row_end = row_begin(A, i + 1); k < row_end; k++) {
      const int p = indexed_point(&shaping->plane_index, planes, column_of(A, k) - i);
      if (p >= 0 && value_is_finite(A, k))
        copy_value(data + (size_t)(p * shaping->plane_size + i) * size, value_of(A, k), size);
    }
}

static spmv_status add_planes(struct host_layout *layout, const struct problem *problem,
                              struct shaping *shaping) {
  const spmv_matrix *A = problem->matrix;
  /* Planes a power of two apart would fight for the same few sets of each cache. */
  shaping->plane_size = round_up(A->rows + SLICE_LANES, 1024) + 144;
  const int64_t bytes =
      shaping->planes.points * shaping->plane_size * (int64_t)value_size(A->flags);
  TRY(layout_reserve(layout, problem->spare_arena, bytes, bytes));
  char *data = layout_allocate(layout, COEFFICIENTS, bytes, 1);
  if (!data)
    return SPMV_ERROR_MEMORY;
  shaping->plane_values = data;
  parallel_ranges(shaping->plane_size, threads_for_pass(problem->threads, A->entries), fill_planes,
                  &(struct plane_filling){shaping, A});
  return SPMV_OK;
}

/* The plane that holds a point's values, or else the first point of its shape with its constant. */
static int source_of(const struct shaping *shaping, const struct shape *shape, int point) {
  int first = 0;
  while (memcmp(shape->value[first], shape->value[point], sizeof *shape->value) != 0)
    first++;
  return shaping->planes.points ? shape_point(&shaping->planes, abs(shape->offset[point])) : first;
}

static spmv_status add_table(struct host_layout *layout, const struct shaping *shaping) {
  struct stencil_table table = {shaping->planes.points, shaping->shifted_shapes};
  struct buffer bytes = {0};
  _Static_assert(COUNT_OF(table.first_point) > MOST_SHAPES, "the table must hold every shape");
  for (int s = 0; s < shaping->stencil->shapes; s++)
    table.first_point[s + 1] = table.first_point[s] + shaping->stencil->shape[s].points;
  buffer_append(&bytes, &table, sizeof table);
  for (int s = 0; s < shaping->stencil->shapes; s++) {
    const struct shape *shape = &shaping->stencil->shape[s];
    for (int j = 0; j < shape->points; j++)
      buffer_append(&bytes,
                    &(struct stencil_point){shape->offset[j], source_of(shaping, shape, j),
                                            shaping->accumulator_of[s][j]},
                    sizeof(struct stencil_point));
  }
  return layout_adopt(layout, LENGTHS, &bytes);
}

static spmv_status pack(const struct problem *problem, const struct candidate *choice,
                        struct host_layout *layout) {
  struct shaping shaping;
  find_shaping(&shaping, problem, &choice->recipe);
  const struct slicing slicing = stencil_slicing(&shaping, &choice->recipe);
  TRY(partition(layout, problem->matrix, slice_cut(problem)));
  index_shapes(&shaping);
  TRY(add_table(layout, &shaping));
  if (shaping.constant)
    TRY(add_constants(layout, shaping.stencil, value_size(problem->matrix->flags)));
  if (shaping.planes.points)
    TRY(add_planes(layout, problem, &shaping));
  return pack_slices(layout, problem, choice, &slicing);
}

static void describe_points(struct kernel_description *kernel, const struct shaping *shaping) {
  struct number_table *first = describe_table(
                          kernel, "first_point",
                          "Shape s has the points first_point[s] <= j < first_point[s + 1]."),
                      *offsets =
                          describe_table(kernel, "offset_of",
                                         "Point j is the diagonal column = row + offset_of[j]."),
                      *sources = describe_table(
                          kernel, "source_of",
                          shaping->constant
                              ? "The first point of its shape that has the same value."
                              : "The plane that holds its values."),
                      *accumulators = describe_table(kernel, "accumulator_of",
                                                     "The shifted accumulator that sums it.");
  int most = 0;
  first->count = 1;
  for (int s = 0; s < shaping->stencil->shapes; s++) {
    const struct shape *shape = &shaping->stencil->shape[s];
    for (int j = 0; j < shape->points; j++) {
      offsets->numbers[offsets->count++] = shape->offset[j];
      sources->numbers[sources->count++] = source_of(shaping, shape, j);
      accumulators->numbers[accumulators->count++] = shaping->accumulator_of[s][j];
    }
    first->numbers[first->count++] = offsets->count;
    most = (int)larger(most, shape->points);
  }
  describe_constant(kernel, "MOST_POINTS", most, "diagonals in the largest shape");
  describe_constant(kernel, "SHIFTED_SHAPES", shaping->shifted_shapes,
                    "a bit for each shape whose points share loads");
  describe_constant(kernel, "CONSTANT_COEFFICIENTS", shaping->constant, "each point has one value");
  describe_constant(kernel, "PLANES", shaping->planes.points,
                    "arrays that hold a symmetric stencil's values");
}

static void describe(const struct problem *problem, const struct candidate *choice,
                     struct kernel_description *kernel) {
  struct shaping shaping;
  find_shaping(&shaping, problem, &choice->recipe);
  const struct slicing slicing = stencil_slicing(&shaping, &choice->recipe);
  if (kernel->purpose != FOR_PREBUILDING)
    describe_points(kernel, &shaping);
  describe_slices(kernel, problem, choice, &slicing);
}

/* A stencil whose remainder is sliced uses the kernels of `runs`. */
static void prebuild(struct buffer *list, struct prebuilt kernel) {
  add_prebuilt(list, prebuilt_with(kernel, &remainder_parameter, REMAINDER_LISTED));
}

const struct strategy stencil_strategy = {
    "stencil",
    "slices on a few fixed diagonals, whose offsets are compiled in",
    {[OPERATION_SPMV] = {propose, pack, describe, prebuild},
     [OPERATION_SPMM] = {propose_shifted_rows, pack_row_major, describe_row_major,
                         prebuild_shifted_rows},
     [OPERATION_TRSV] = {propose_diagonals, pack_diagonals, describe_diagonals, prebuild_sweeps}},
    {&fill_parameter, &coefficients_parameter, &remainder_parameter, SLICE_PARAMETERS},
    .reproducible = true};
