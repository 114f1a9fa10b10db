/* stencil: slices that lie on the same few diagonals, whose offsets are compiled in, so that no
 * index is stored. Masks handle the boundaries, and any entry that does not fit is packed as in
 * `runs`. The values are stored slice by slice, or once for the whole stencil if they are constant,
 * or for the upper diagonals alone if they are symmetric. With four lanes:
 *
 *     a b . . . .     offsets    -1       0        +1
 *     b c d . . .     masks      1110     1111     1111
 *     . d e f . .     stored     0 b d f  a c e g  b d f h
 *     . . f g h .     symmetric  (shift)  a c e g  b d f h                                   */
#include "base/memory.h"
#include "base/parallel.h"
#include "codegen/emit.h"
#include "codegen/formats/slices/slices.h"

/* More planes are more streams than a core's prefetcher can follow. */
enum { MOST_PLANES = 10 };

/* Numbers the distinct distances from the main diagonal. Returns how many there are. */
static int number_planes(struct slicing *slicing) {
  struct shape *planes = &slicing->planes;
  for (int s = 0; s < slicing->stencil->shapes; s++)
    for (int j = 0; j < slicing->stencil->shape[s].points; j++) {
      int32_t distance = abs(slicing->stencil->shape[s].offset[j]);
      if (shape_point(planes, distance) >= 0 || planes->points == MOST_SHAPE_POINTS)
        continue;
      int at = planes->points++;
      for (; at > 0 && planes->offset[at - 1] > distance; at--)
        planes->offset[at] = planes->offset[at - 1];
      planes->offset[at] = distance;
    }
  return planes->points;
}

/* Puts each three adjacent points on tracks. False if the shape has too few of those. */
static bool lay_tracks(const struct shape *shape, uint8_t track_of[MOST_SHAPE_POINTS]) {
  enum { LEAST_SHARED_LOADS = 2 }; /* one does not repay moving the sums */
  int shared = 0;
  for (int last = SHARING_POINTS - 1; last < shape->points; last++) {
    const int first = last - (SHARING_POINTS - 1);
    if (track_of[first] != LONE_TRACK ||
        shape->offset[first] + (last - first) != shape->offset[last])
      continue;
    for (int j = first; j <= last; j++)
      track_of[j] = (uint8_t)(last - j);
    shared++;
  }
  return shared >= LEAST_SHARED_LOADS;
}

static struct slicing slicing_of(const struct problem *problem, const struct recipe *recipe) {
  const struct profile *profile = problem->profile;
  struct slicing slicing = {.stencil = recipe->coefficients == COEFFICIENTS_CONSTANT
                                           ? &profile->constant_stencil
                                           : &profile->stencil};
  if (recipe->coefficients == COEFFICIENTS_SYMMETRIC)
    number_planes(&slicing);
  memset(slicing.track_of, LONE_TRACK, sizeof slicing.track_of);
  if (recipe->coefficients == COEFFICIENTS_CONSTANT && !problem->options->reproducible)
    for (int s = 0; s < slicing.stencil->shapes; s++)
      slicing.tracked_shapes |= lay_tracks(&slicing.stencil->shape[s], slicing.track_of[s]) << s;
  return slicing;
}

static spmv_status propose(const struct problem *problem, struct recipe recipe,
                           struct candidates *candidates) {
  if (!problem->profile->stencil.shapes)
    return decline(candidates, "too few of the rows share their diagonals");
  recipe.fill = problem->options->reproducible ? 0 : 4;
  for (recipe.coefficients = COEFFICIENTS_STORED; recipe.coefficients <= COEFFICIENTS_SYMMETRIC;
       recipe.coefficients++) {
    struct slicing slicing = slicing_of(problem, &recipe);
    bool symmetric = problem->profile->symmetry > 0.9 && slicing.planes.points <= MOST_PLANES;
    if (slicing.stencil->shapes && (recipe.coefficients != COEFFICIENTS_SYMMETRIC || symmetric))
      TRY(add_slices(candidates, problem, recipe, &slicing, 0, NULL));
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
  const struct slicing *slicing;
  const spmv_matrix *matrix;
};

/* Plane p holds, at i, the entry (i, i + its distance) if that is there and finite, and else zero.
 */
static void fill_planes(void *context, int64_t first, int64_t end, int thread) {
  const struct slicing *slicing = ((struct plane_filling *)context)->slicing;
  const spmv_matrix *A = ((struct plane_filling *)context)->matrix;
  char *data = (char *)slicing->plane_values;
  (void)thread;
  size_t size = value_size(A->flags);
  const struct shape *planes = &slicing->planes;
  for (int p = 0; p < planes->points; p++)
    memset(data + (size_t)(p * slicing->plane_size + first) * size, 0,
           (size_t)(end - first) * size);
  for (int64_t i = first; i < smaller(end, A->rows); i++) {
    int p = -1;
    for (int64_t k = row_begin(A, i), row_end = row_begin(A, i + 1); k < row_end; k++) {
      int64_t distance = column_of(A, k) - i;
      if (distance < 0)
        continue;
      p = p + 1 < planes->points && planes->offset[p + 1] == distance
              ? p + 1
              : shape_point(planes, distance);
      if (p >= 0 && value_is_finite(A, k))
        copy_value(data + (size_t)(p * slicing->plane_size + i) * size, value_of(A, k), size);
    }
  }
}

static spmv_status add_planes(struct host_layout *layout, const struct problem *problem,
                              struct slicing *slicing) {

  const spmv_matrix *A = problem->matrix;
  /* Planes a power of two apart would fight for the same few sets of each cache. */
  slicing->plane_size = round_up(A->rows + SLICE_LANES, 1024) + 144;
  char *data = layout_allocate(layout, COEFFICIENTS, slicing->planes.points * slicing->plane_size,
                               value_size(A->flags));
  if (!data)
    return SPMV_ERROR_MEMORY;
  slicing->plane_values = data;
  parallel_ranges(slicing->plane_size, threads_for_pass(problem->threads, A->entries), fill_planes,
                  &(struct plane_filling){slicing, A});
  return SPMV_OK;
}

static spmv_status pack(const struct problem *problem, const struct recipe *recipe,
                        struct host_layout *layout) {
  struct slicing slicing = slicing_of(problem, recipe);
  TRY(partition(layout, problem->matrix, slice_cut(problem)));
  if (recipe->coefficients == COEFFICIENTS_CONSTANT)
    TRY(add_constants(layout, slicing.stencil, value_size(problem->matrix->flags)));
  if (recipe->coefficients == COEFFICIENTS_SYMMETRIC)
    TRY(add_planes(layout, problem, &slicing));
  return pack_slices(layout, problem, recipe, &slicing);
}

static int offset_at(const struct slicing *slicing, const struct shape *shape, int point) {
  (void)slicing;
  return shape->offset[point];
}

/* The plane that holds a point's values, or else the first point of the shape with its constant. */
static int source_at(const struct slicing *slicing, const struct shape *shape, int point) {
  int first = 0;
  while (memcmp(shape->value[first], shape->value[point], sizeof *shape->value) != 0)
    first++;
  return slicing->planes.points ? shape_point(&slicing->planes, abs(shape->offset[point])) : first;
}

static int track_at(const struct slicing *slicing, const struct shape *shape, int point) {
  return slicing->track_of[shape - slicing->stencil->shape][point];
}

static void emit_points(const struct slicing *slicing, const char *name,
                        int (*at)(const struct slicing *, const struct shape *, int),
                        struct buffer *source) {
  buffer_print(source, "static const int %s[] = {", name);
  for (const struct shape *shape = slicing->stencil->shape;
       shape < slicing->stencil->shape + slicing->stencil->shapes; shape++)
    for (int j = 0; j < shape->points; j++)
      buffer_print(source, "%s%d,", j % 9 ? " " : "\n    ", at(slicing, shape, j));
  buffer_print(source, "\n};\n");
}

static void emit(const struct problem *problem, const struct recipe *recipe,
                 struct buffer *source) {
  struct slicing slicing = slicing_of(problem, recipe);
  int first = 0, most = 0;
  buffer_print(source, "/* Shape s has the points first_point[s] <= j < first_point[s + 1]. Point "
                       "j is the diagonal\n"
                       " * column = row + offset_of[j]. */\nstatic const int first_point[] = {0");
  for (int s = 0; s < slicing.stencil->shapes; s++) {
    first += slicing.stencil->shape[s].points;
    most = (int)larger(most, slicing.stencil->shape[s].points);
    buffer_print(source, ", %d", first);
  }
  buffer_print(source, "};\n");
  emit_points(&slicing, "offset_of", offset_at, source);
  buffer_print(source, "/* The plane of its values, or the first point of its shape that has the "
                       "same constant. */\n");
  emit_points(&slicing, "source_of", source_at, source);
  emit_points(&slicing, "track_of", track_at, source);
  buffer_print(source, "\n");
  emit_constant(source, "TRACKED_SHAPES", slicing.tracked_shapes,
                "a bit for each shape whose points share loads");
  emit_constant(source, "SHAPES", slicing.stencil->shapes,
                "sets of diagonals with code of their own");
  emit_constant(source, "MOST_POINTS", most, "in one shape");
  emit_constant(source, "CONSTANT_COEFFICIENTS", recipe->coefficients == COEFFICIENTS_CONSTANT,
                "each point has one value");
  emit_constant(source, "PLANES", slicing.planes.points, "of a symmetric stencil's values");
  emit_slices(problem, recipe, true, source);
}

const struct strategy stencil_strategy = {
    "stencil", "slices on a few fixed diagonals, whose offsets are compiled in",
    false,     true,
    propose,   pack,
    emit};
