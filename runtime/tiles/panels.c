#include "runtime/tiles/panels.h"

#include "base/memory.h"
#include "matrix/sample.h"
#include "runtime/tiles/survey.h"

/* A narrow panel of x fills half of the first cache, and a wide one half of a small second cache.
 * A load from the first takes a third of the time, but each piece costs about as much as a few
 * entries. So a panel is narrow only if its pieces will then have some entries each. */
enum {
  NARROW_BYTES = 16 << 10,
  WIDE_BYTES = 128 << 10,
  LEAST_NARROW_PIECE = 3,
  MOST_NARROW = 1024
};

/* Columns are ordered only by their heat, which is the number of bits in their count. Those with
 * the same heat keep their order, so that x is copied in a few sweeps. */
enum { HEATS = 33 };

struct census {
  uint32_t *counts; /* of each column's entries in a sample */
  double share;     /* of the entries that the sample has */
};

/* A small sample tells a panel's share of the entries. Telling the cold columns from each other and
 * from the empty ones takes several entries for each. */
static struct census count_columns(const spmv_matrix *A, uint32_t *counts, bool sorts) {
  enum { STRETCH = 64, ONE_IN = 32, PER_COLUMN = 12, MOST_SAMPLES = 1 << 20 };
  const spmv_matrix arrays = arrays_of(A);
  const int64_t stretches = A->entries / STRETCH,
                samples = smaller(
                    larger(divide_up(stretches, ONE_IN), sorts * PER_COLUMN * A->cols / STRETCH),
                    smaller(stretches, MOST_SAMPLES));
  memset(counts, 0, (size_t)A->cols * sizeof *counts);
  for (int64_t s = 0; s < samples; s++)
    for (int64_t k = STRETCH * sample_position(stretches, samples, s), end = k + STRETCH; k < end;
         k++)
      counts[column_of(&arrays, k)]++;
  return (struct census){counts, (double)samples / (double)larger(stretches, 1)};
}

static void sort_by_heat(int32_t *order, const spmv_matrix *A, const uint32_t *counts) {
  int32_t next[HEATS] = {0};
  for (int64_t j = 0; j < A->cols; j++)
    next[bit_length(counts[j])]++;
  for (int32_t heat = HEATS - 1, total = 0; heat >= 0; heat--) {
    total += next[heat];
    next[heat] = total - next[heat];
  }
  for (int32_t j = 0; j < A->cols; j++)
    order[next[bit_length(counts[j])]++] = j;
}

/* The columns of the panel that begins with the first of these, besides its blank. */
static int64_t width_of(const spmv_matrix *A, struct census census, const int32_t *order,
                        int64_t left, bool may_be_narrow) {
  const int64_t size = (int64_t)value_size(A->flags),
                narrow = smaller(NARROW_BYTES / size - 1, left);
  int64_t entries = 0;
  for (int64_t i = 0; i < narrow; i++)
    entries += census.counts[order[i]];
  return may_be_narrow && (double)entries > LEAST_NARROW_PIECE * census.share * (double)A->rows
             ? narrow
             : smaller(WIDE_BYTES / size - 1, left);
}

spmv_status panels_make(struct panels *panels, const spmv_matrix *A, uint32_t *places) {
  const int64_t most = MOST_NARROW + 1 + A->cols / (WIDE_BYTES / (int64_t)value_size(A->flags) - 1);
  panels->first = allocate(most + 1, sizeof *panels->first);
  panels->position = allocate(A->cols, sizeof *panels->position);
  panels->column = allocate(A->cols + most, sizeof *panels->column);
  if (!panels->first || !panels->position || !panels->column)
    return SPMV_ERROR_MEMORY;
  /* The order starts at the end of its array, and is moved down as the blanks are put in. A
   * column's place overwrites its count once that has been used. */
  const bool sorts = has_hot_columns(A);
  const struct census census = count_columns(A, places, sorts);
  int32_t *order = panels->column + most;
  if (sorts)
    sort_by_heat(order, A, places);
  for (int32_t j = 0; !sorts && j < A->cols; j++)
    order[j] = j;
  int32_t at = 0;
  for (int64_t done = 0, width = 0; done < A->cols; done += width, panels->count++) {
    width = width_of(A, census, order + done, A->cols - done, panels->count < MOST_NARROW);
    panels->first[panels->count] = at;
    panels->column[at++] = 0;
    for (int64_t i = 0; i < width; i++, at++) {
      const int32_t column = panels->column[at] = order[done + i];
      panels->position[column] = at;
      places[column] = (uint32_t)(panels->count << 16 | (i + 1));
    }
  }
  panels->positions = panels->first[panels->count] = at;
  return SPMV_OK;
}

void panels_free(struct panels *panels) {
  free(panels->first);
  free(panels->position);
  free(panels->column);
}
