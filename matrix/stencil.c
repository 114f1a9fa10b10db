#include "matrix/stencil.h"

#include "base/memory.h"
#include "matrix/sample.h"
#include "matrix/value_classes.h"

enum {
  FIRST_LOOK = 8, /* If none of so many samples has a shape, a quick search ends. */
  ROWS = 8,       /* in a slice */
  LEAST_FILL = 3, /* entries that make a diagonal part of a slice's shape */
  RAREST = 40     /* a shape must occur in one sample of this many to earn its code */
};

int shape_point(const struct shape *shape, int64_t offset) {
  int low = 0, high = shape->points;
  while (low < high) {
    int middle = (low + high) / 2;
    if (shape->offset[middle] < offset)
      low = middle + 1;
    else
      high = middle;
  }
  return low < shape->points && shape->offset[low] == offset ? low : -1;
}

/* Even for the largest shape, about one random multiplier in seven will do. */
void index_points(struct point_index *index, const struct shape *shape) {
  uint64_t attempt = 0;
  for (int clashes = 1; clashes;) {
    *index = (struct point_index){(uint32_t)scramble(++attempt) | 1};
    for (int j = 0; j < shape->points; j++)
      index->point[point_hash(index, shape->offset[j])] = (uint8_t)j;
    clashes = 0;
    for (int j = 0; j < shape->points; j++)
      clashes += indexed_point(index, shape, shape->offset[j]) != j;
  }
}

struct diagonal {
  int64_t offset, entry; /* the entry has the commonest value, if one has a majority */
  int count, lead;
};

/* Keeps `diagonals` in order of offset. Returns their number, or -1 if there are too many. Values
 * are read only for the vote: without one, the caller may be changing or freeing them. */
static int list_diagonals(const spmv_matrix *A, int64_t first_row, struct diagonal *diagonals,
                          int most, bool vote) {
  int count = 0;
  for (int64_t i = first_row; i < first_row + ROWS; i++) {
    if (row_length(A, i) > most)
      return -1;
    int j = 0;
    for (int64_t k = row_begin(A, i); k < row_begin(A, i + 1); k++) {
      int64_t offset = column_of(A, k) - i;
      while (j > 0 && diagonals[j - 1].offset >= offset)
        j--;
      while (j < count && diagonals[j].offset < offset)
        j++;
      if (j == count || diagonals[j].offset != offset) {
        if (count == most)
          return -1;
        memmove(diagonals + j + 1, diagonals + j, (size_t)(count++ - j) * sizeof *diagonals);
        diagonals[j] = (struct diagonal){.offset = offset};
      }
      struct diagonal *diagonal = &diagonals[j];
      if (diagonal->lead == 0)
        diagonal->entry = k; /* Boyer and Moore's vote */
      if (vote)
        diagonal->lead +=
            same_value(value_of(A, k), value_of(A, diagonal->entry), value_size(A->flags)) ? 1 : -1;
      diagonal->count++;
    }
  }
  return count;
}

/* Fills in a zeroed shape, or leaves it with no points if the slice has none that suits it. */
static void shape_of_slice(struct shape *shape, const spmv_matrix *A, int64_t first_row,
                           bool constant) {
  struct diagonal diagonals[MOST_SHAPE_POINTS];
  int count = list_diagonals(A, first_row, diagonals, COUNT_OF(diagonals), constant);
  int64_t matched = 0;
  for (const struct diagonal *d = diagonals; d < diagonals + larger(count, 0); d++) {
    int fill = constant ? (d->count + d->lead) / 2 : d->count;
    if (fill < LEAST_FILL || (constant && (d->lead < 2 || !value_is_finite(A, d->entry))))
      continue;
    if (constant)
      copy_value(shape->value[shape->points], value_of(A, d->entry), value_size(A->flags));
    shape->offset[shape->points++] = (int32_t)d->offset;
    matched += fill;
  }
  if (!shape_suits(matched, row_begin(A, first_row + ROWS) - row_begin(A, first_row),
                   (int64_t)ROWS * shape->points))
    shape->points = 0;
}

/* A boundary's shape is mostly a part of the interior's, and needs no code of its own. */
static bool is_served_by(const struct shape *shape, const struct stencil *stencil) {
  for (const struct shape *other = stencil->shape; other < stencil->shape + stencil->shapes;
       other++) {
    int matched = 0;
    for (int j = 0; j < shape->points; j++) {
      int point = shape_point(other, shape->offset[j]);
      matched +=
          point >= 0 && memcmp(shape->value[j], other->value[point], sizeof shape->value[j]) == 0;
    }
    if (matched == shape->points && 5 * matched >= 3 * other->points)
      return true;
  }
  return false;
}

struct sampled_shape {
  struct shape shape;
  int count;
};

/* Takes the commonest shapes first, until the budget is spent. */
static void choose_shapes(struct stencil *stencil, struct sampled_shape *seen, int distinct,
                          int samples) {
  int points = 0, served = 0;
  for (int round = 0; round < distinct; round++) {
    struct sampled_shape *best = seen;
    for (int i = 1; i < distinct; i++)
      if (seen[i].count > best->count)
        best = &seen[i];
    if (is_served_by(&best->shape, stencil)) {
      served += best->count;
    } else if (best->count * RAREST >= samples && (best->count > 1 || samples < 2 * FIRST_LOOK) &&
               stencil->shapes < MOST_SHAPES &&
               points + best->shape.points <= MOST_STENCIL_POINTS) {
      stencil->shape[stencil->shapes++] = best->shape;
      points += best->shape.points;
      served += best->count;
    }
    best->count = 0;
  }
  stencil->coverage = (double)served / (double)larger(samples, 1);
  if (stencil->coverage < 0.3)
    stencil->shapes = 0;
}

static bool seems_to_have_shapes(const spmv_matrix *A, bool constant) {
  const int64_t slices = A->rows / ROWS, samples = smaller(slices, FIRST_LOOK);
  struct shape shape = {0};
  for (int s = 0; s < samples && !shape.points; s++)
    shape_of_slice(&shape, A, ROWS * sample_position(slices, samples, s), constant);
  return shape.points;
}

spmv_status find_stencil(struct stencil *stencil, const spmv_matrix *A, bool constant,
                         int most_samples) {
  if (most_samples < MOST_STENCIL_SAMPLES && !seems_to_have_shapes(A, constant))
    return SPMV_OK;
  int64_t slices = A->rows / ROWS;
  int samples = (int)smaller(slices, most_samples), distinct = 0;
  struct sampled_shape *seen = allocate(samples, sizeof *seen);
  if (!seen)
    return SPMV_ERROR_MEMORY;
  for (int s = 0; s < samples; s++) {
    struct sampled_shape *next = memset(&seen[distinct], 0, sizeof *seen), *same = seen;
    shape_of_slice(&next->shape, A, ROWS * sample_position(slices, samples, s), constant);
    if (!next->shape.points)
      continue;
    while (memcmp(&same->shape, &next->shape, sizeof next->shape) != 0)
      same++;
    same->count++;
    distinct += same == next;
  }
  choose_shapes(stencil, seen, distinct, samples);
  free(seen);
  return SPMV_OK;
}
