/* One thread's state while it turns a part into slices. Entries and rows are counted from the
 * part's first, in 16 bits. */
#ifndef SPMV_CODEGEN_FORMATS_SLICES_SLICER_H
#define SPMV_CODEGEN_FORMATS_SLICES_SLICER_H

#include "codegen/formats/slices/slices.h"

enum {
  NARROW_SPAN = 1 << 16, /* the columns that 16 bits can reach from a base */
  RUN_REACH = 1 << 23,   /* how far a run may be from its row */
  MOST_ENTRIES = MOST_PART_WORK + SLICE_LANES
};

/* Entries that one load of x serves: x[column + lane] on a diagonal, x[column] for a broadcast. */
struct run {
  int32_t column;
  uint8_t mask, fill;
  uint16_t entry[SLICE_LANES];
};

/* The entries that one lane gathers: entry[0], entry[stride], and so on. */
struct lane {
  uint16_t *entry;
  int length;
};

struct slice {
  enum group_kind kind;
  int row[SLICE_LANES];      /* just the first, unless the slice is scattered */
  const struct run *runs[2]; /* diagonals, then broadcasts */
  int run_count[2];
  struct lane lane[SLICE_LANES];
  int stride;
};

struct slicer {
  struct packing *packing;
  const struct slicing *slicing;
  const struct part *part;
  int rows;
  uint16_t row_begin[WINDOW_ROWS + SLICE_LANES + 1]; /* rows past the last are empty */
  int32_t column[MOST_ENTRIES];
  bool taken[MOST_ENTRIES]; /* by a shape or a run */

  /* The entries left for gathers, row by row. */
  uint16_t left[MOST_ENTRIES], left_begin[WINDOW_ROWS + SLICE_LANES + 1];

  struct group group; /* the open one, if it has slices */
  size_t group_at;
  int last_shape;

  /* Scratch for finding runs and pairs. */
  struct run runs[2][MOST_ENTRIES];
  uint16_t buckets[1 << 16];
};

/* part.c */
void slice_part(struct packing *packing, struct part *part);

/* shapes.c: writes the slice that begins at `row` if it suits a shape, and takes what lies on it.
 */
bool write_on_shape(struct slicer *slicer, int row);

/* runs.c: both take entries and put them in the slice. The second moves the rest of the row's
 * entries to the front of its list, and returns their number. */
void find_runs_across(struct slicer *slicer, struct slice *slice);
int find_runs_along(struct slicer *slicer, struct slice *slice, uint16_t *entries, int count);

/* Whether most of these entries of a row would go into runs along it. */
bool is_dense_along(const struct slicer *slicer, const uint16_t *entries, int count);

/* pairs.c: the second moves as many pairs as every lane has to the front of the lanes, and returns
 * that number. The slice's stride must be 1. */
int count_pairs(const struct slicer *slicer, const uint16_t *entries, int length);
int find_pairs(struct slicer *slicer, const struct slice *slice);

/* window.c: each writes the second section, from the entries that are left. */
void write_window(struct slicer *slicer);
void write_list(struct slicer *slicer);

/* writer.c */
void write_slice(struct slicer *slicer, const struct slice *slice);
void join_group(struct slicer *slicer, struct group group);
void write_slots(struct slicer *slicer, const struct run *run, bool skip_gaps);
void end_section(struct slicer *slicer);

static inline void count_event(struct slicer *slicer, enum event event, double times) {
  slicer->packing->tally.count[event] += times;
}

#endif
