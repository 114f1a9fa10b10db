/* Laying a slice on one of a stencil's shapes. The shapes come from a sample, so nothing is taken
 * on trust: an entry lies on a shape only if its offset, and any value that the kernel will use in
 * its place, match exactly. */
#include "codegen/formats/slices/slicer.h"

#include <stdlib.h>

/* The PACKING_WORK for an entry of a row that is a whole shape, and for one of any other row. */
enum { WORK_TO_CONFIRM = 1, WORK_TO_LOOK_UP = 5 };

struct match {
  int entries;
  bool in_order; /* Each row's entries would be summed as they are stored. */
  bool clipped;  /* The load of some point would leave x, so that point takes no entries. */
  struct run point[MOST_SHAPE_POINTS];
};

/* Where the kernel will find the value at a point, for lane 0, and how far apart the lanes are. */
struct expectation {
  const char *value[MOST_SHAPE_POINTS];
  size_t stride;
};

/* Returns false if the kernel reads slots, which always hold the right value. */
static bool expect_values(const struct slicer *slicer, const struct shape *shape, int64_t first_row,
                          struct expectation *expected) {
  const struct shaping *shaping = slicer->slicing->shaping;
  size_t size = value_size(slicer->packing->problem->matrix->flags);
  bool constant = shaping->constant;
  if (!constant && !shaping->plane_values)
    return false;
  expected->stride = constant ? 0 : size;
  for (int j = 0; j < shape->points; j++) {
    int64_t plane =
        constant ? 0
                 : indexed_point(&shaping->plane_index, &shaping->planes, abs(shape->offset[j]));
    int64_t at = plane * shaping->plane_size + larger(first_row + smaller(shape->offset[j], 0), 0);
    expected->value[j] = constant ? shape->value[j] : shaping->plane_values + (size_t)at * size;
  }
  return true;
}

/* Whether each of these lanes, which have the right length, is the whole shape, as the rows inside
 * a grid are. Each row after the first is compared with the one before it, in one long loop. */
static bool are_whole(const struct slicer *slicer, const struct shape *shape, int row, int lane,
                      int lanes, const struct expectation *expected) {
  const spmv_matrix *A = slicer->packing->problem->matrix;
  const int points = shape->points, begin = slicer->row_begin[row + lane],
            later = (lanes - 1) * points;
  const uint32_t *column = (const uint32_t *)slicer->column + begin,
                 first_row = (uint32_t)(slicer->part->first_row + row + lane);
  uint32_t difference = 0;
  for (int j = 0; j < points; j++)
    difference |= (column[j] - first_row) ^ (uint32_t)shape->offset[j];
  for (int k = 0; k < later; k++)
    difference |= column[k + points] - column[k] - 1;
  if (difference || !expected)
    return !difference;
  const size_t size = value_size(A->flags), stride = expected->stride;
  const char *values = value_of(A, slicer->part->first_entry + begin), *next = values;
  for (int i = lane; i < lane + (stride ? lanes : 1); i++)
    for (int j = 0; j < points; j++, next += size)
      difference |= !same_value(next, expected->value[j] + (size_t)i * stride, size);
  return !difference && (stride || memcmp(values, next, (size_t)later * size) == 0);
}

/* Returns a bit for each lane that is found to be the whole shape. */
static unsigned whole_lanes(const struct slicer *slicer, const struct shape *shape, int row,
                            const struct expectation *expected) {
  const uint16_t *begin = slicer->row_begin + row;
  unsigned untried = 0, whole = 0;
  for (int lane = SLICE_LANES - 1; lane >= 0; lane--)
    untried = 2 * untried + (begin[lane + 1] - begin[lane] == shape->points);
  while (untried) {
    const int lane = __builtin_ctz(untried), lanes = __builtin_ctz(~(untried >> lane));
    const unsigned stretch = ((1U << lanes) - 1) << lane;
    whole |= are_whole(slicer, shape, row, lane, lanes, expected) ? stretch : 0;
    untried -= stretch;
  }
  return whole;
}

static void match_shape(struct slicer *slicer, int s, int row, struct match *match) {
  const spmv_matrix *A = slicer->packing->problem->matrix;
  const struct shape *shape = &slicer->slicing->shaping->stencil->shape[s];
  const struct point_index *index = &slicer->slicing->shaping->index[s];
  const int64_t first_row = slicer->part->first_row + row;
  const int points = shape->points;
  const int64_t lowest = -first_row, highest = A->cols - SLICE_LANES - first_row;
  const bool clipped = shape->offset[0] < lowest || shape->offset[points - 1] > highest;
  struct expectation expected;
  expected.stride = 0;
  const bool checks_values = expect_values(slicer, shape, first_row, &expected);
  const size_t size = value_size(A->flags);
  const char *values = value_of(A, slicer->part->first_entry);
  const int32_t *column = slicer->column;
  const unsigned whole =
      clipped ? 0 : whole_lanes(slicer, shape, row, checks_values ? &expected : NULL);
  lane_entries on_point;
  memcpy(&on_point, slicer->row_begin + row, sizeof on_point);
  for (int j = 0; j < points; j++, on_point += 1) {
    match->point[j].mask = (uint8_t)whole;
    memcpy(match->point[j].entry, &on_point, sizeof on_point);
  }
  int entries = lanes_in((uint8_t)whole) * points, work = WORK_TO_CONFIRM * entries;
  bool in_order = true;
  for (unsigned others = (uint8_t)~whole; others; others &= others - 1) {
    const int lane = __builtin_ctz(others), begin = slicer->row_begin[row + lane],
              end = slicer->row_begin[row + lane + 1];
    const size_t along = (size_t)lane * expected.stride;
    work += WORK_TO_LOOK_UP * (end - begin);
    for (int k = begin, last = -1; k < end; k++) {
      const int64_t offset = column[k] - first_row - lane;
      const int j = indexed_point(index, shape, offset);
      if (j < 0)
        continue;
      in_order &= j > last;
      last = j;
      if (match->point[j].mask >> lane & 1 || offset < lowest || offset > highest ||
          (checks_values &&
           !same_value(values + (size_t)k * size, expected.value[j] + along, size)))
        continue;
      match->point[j].mask |= (uint8_t)(1 << lane);
      match->point[j].entry[lane] = (uint16_t)k;
      entries++;
    }
  }
  match->entries = entries;
  match->in_order = in_order;
  match->clipped = clipped;
  count_event(slicer, PACKING_WORK, work);
}

/* A quick test of one row from the middle of the slice, which spares most shapes a whole match. */
static bool may_suit(const struct slicer *slicer, int s, int row) {
  const struct shaping *shaping = slicer->slicing->shaping;
  const int entries = slicer->row_begin[row + SLICE_LANES] - slicer->row_begin[row],
            slots = SLICE_LANES * shaping->stencil->shape[s].points, middle = row + SLICE_LANES / 2,
            length = slicer->row_begin[middle + 1] - slicer->row_begin[middle];
  if (!shape_suits(smaller(entries, slots), entries, slots))
    return false;
  int found = 0;
  for (int k = slicer->row_begin[middle]; k < slicer->row_begin[middle + 1]; k++)
    found += indexed_point(&shaping->index[s], &shaping->stencil->shape[s],
                           (int64_t)slicer->column[k] - slicer->part->first_row - middle) >= 0;
  return 3 * found >= 2 * length;
}

/* Tries the shape of the slice before first, and looks no further if that is good, or fits just
 * as it did there. */
static int best_shape(struct slicer *slicer, int row, struct match *match) {
  const struct stencil *stencil = slicer->slicing->shaping->stencil;
  int entries = slicer->row_begin[row + SLICE_LANES] - slicer->row_begin[row], best = -1,
      best_score = 0, matched = -1;
  for (int i = 0; i < stencil->shapes; i++) {
    int s = (slicer->last_shape + i) % stencil->shapes,
        slots = SLICE_LANES * stencil->shape[s].points;
    if (i > 0 && !may_suit(slicer, s, row))
      continue;
    match_shape(slicer, matched = s, row, match);
    if (!shape_suits(match->entries, entries, slots))
      continue;
    if (slicer->packing->problem->options->reproducible &&
        !(match->entries == entries && match->in_order))
      continue;
    const int score = 4 * match->entries - slots; /* An entry left over costs four idle slots. */
    if ((match->entries == entries && 5 * entries >= 4 * slots) || stencil->shapes == 1 ||
        (i == 0 && entries == slicer->last_entries && match->entries == slicer->last_matched))
      return s;
    if (score > best_score)
      best = s;
    best_score = (int)larger(score, best_score);
  }
  if (best >= 0 && best != matched)
    match_shape(slicer, best, row, match);
  return best;
}

static void take_entries(struct slicer *slicer, int row, const struct match *match, int points) {
  const int first = slicer->row_begin[row], entries = slicer->row_begin[row + SLICE_LANES] - first;
  if (match->entries == entries) {
    drop_all(slicer, row);
    return;
  }
  list_entries(slicer, row, SLICE_LANES);
  memset(slicer->taken, false, (size_t)entries);
  for (int j = 0; j < points; j++)
    for (unsigned mask = match->point[j].mask; mask; mask &= mask - 1)
      slicer->taken[match->point[j].entry[__builtin_ctz(mask)] - first] = true;
  drop_taken(slicer, row);
}

/* Returns false unless the points of each accumulator all have one mask. */
static bool mask_accumulators(const uint8_t *accumulator_of, int points, const struct match *match,
                              uint8_t masks[ACCUMULATORS]) {
  for (int j = 0; j < points; j++)
    masks[accumulator_of[j]] = match->point[j].mask;
  for (int j = 0; j < points; j++)
    if (masks[accumulator_of[j]] != match->point[j].mask)
      return false;
  return true;
}

static void write_masks(struct slicer *slicer, int shape, const struct match *match) {
  const struct shaping *shaping = slicer->slicing->shaping;
  const int points = shaping->stencil->shape[shape].points;
  uint8_t masking = match->clipped ? CLIPPED : MASK_EACH_POINT, masks[MOST_SHAPE_POINTS];
  int count = 0;
  memset(masks, 0, ACCUMULATORS);
  if (match->entries == SLICE_LANES * points) {
    masking = UNMASKED;
  } else if (!match->clipped && shaping->shifted_shapes >> shape & 1 &&
             mask_accumulators(shaping->accumulator_of[shape], points, match, masks)) {
    masking = MASK_EACH_SHIFT;
    count = ACCUMULATORS;
  } else {
    for (; count < points; count++)
      masks[count] = match->point[count].mask;
  }
  buffer_append(&slicer->packing->steps, &masking, 1);
  buffer_append(&slicer->packing->steps, masks, (size_t)count);
  /* A gather waits for its mask, but a point's is built while the other points are loaded. */
  const double exposed_share = 0.55;
  count_event(slicer, MASKINGS, exposed_share * count);
}

bool write_on_shape(struct slicer *slicer, int row) {
  struct packing *packing = slicer->packing;
  struct match match;
  int shape = best_shape(slicer, row, &match);
  if (shape < 0 || !match.entries)
    return false;
  int points = slicer->slicing->shaping->stencil->shape[shape].points;
  bool stored = has_stored_points(slicer->slicing->shaping);
  slicer->last_shape = shape;
  slicer->last_entries = slicer->row_begin[row + SLICE_LANES] - slicer->row_begin[row];
  slicer->last_matched = match.entries;
  take_entries(slicer, row, &match, points);
  /* The kernel looks for clipped slices only at the start of a group, so they get their own. */
  join_group(slicer, &(struct group){.kind = (GROUP_SHAPE + shape) & 15, .masked = match.clipped},
             1);
  write_masks(slicer, shape, &match);
  if (stored)
    write_slots(slicer, match.point, points);
  count_event(slicer, match.clipped ? RUN_STEPS : FIXED_STEPS, points);
  count_event(slicer, DECODES, stored ? points : 0);
  /* The second reading of a plane comes from a cache, if not always from the nearest. */
  const int planes = slicer->slicing->shaping->planes.points;
  const double bytes = planes ? (planes + 0.25 * (points - planes)) * SLICE_LANES *
                                    (double)value_size(packing->problem->matrix->flags)
                              : 0;
  count_event(slicer, STRUCTURE_BYTES, bytes);
  count_event(slicer, PLANE_BYTES, bytes);
  return true;
}
