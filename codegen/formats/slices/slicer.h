/* One thread's state while it turns a part into slices. Entries and rows are counted from the
 * part's first, in 16 bits. */
#ifndef SPMV_CODEGEN_FORMATS_SLICES_SLICER_H
#define SPMV_CODEGEN_FORMATS_SLICES_SLICER_H

#include "codegen/formats/slices/rows.h"

enum {
  RUN_REACH = 1 << 23, /* how far a run may be from its row */
  MOST_ENTRIES = MOST_PART_WORK + SLICE_LANES
};

/* Entries that one load of x serves: x[column + lane] on a diagonal, and x[column] for a broadcast.
 * Only the lanes that are in the mask have an entry. */
enum run_kind { DIAGONAL, BROADCAST };
struct run {
  int32_t column;
  uint8_t mask, fill;
  uint16_t entry[SLICE_LANES];
};

/* A hash table from a column to its run. Runs are numbered on from slice to slice, so a bucket with
 * an old number counts as empty, and the table need not be cleared. */
struct run_table {
  uint32_t next_number;
  int cleared; /* The buckets from here on have never been used. */
  struct run_bucket {
    int32_t column;
    uint32_t number;
  } bucket[1 << 16];
};

/* The entries that one lane gathers: entry[0], entry[stride], and so on. */
struct lane {
  uint16_t *entry;
  int length;
};

struct slice {
  enum group_kind kind;
  uint16_t row[SLICE_LANES]; /* Only the first is set, unless the slice is scattered. */
  const struct run *runs[2]; /* diagonals, then broadcasts */
  int run_count[2];
  struct lane lane[SLICE_LANES];
  int stride;
};

/* The arrays have room for the largest part, but the pages that a small one leaves alone are free.
 */
struct slicer {
  struct packing *packing;
  const struct slicing *slicing;
  const struct part *part;
  int rows;
  const int32_t *column;   /* of each entry: the matrix's own array, or else `converted` */
  int32_t lowest, highest; /* of those columns, if the matrix is wider than NARROW_SPAN */
  struct group group;      /* the open one, if it has slices */
  size_t group_at;
  int last_shape;
  enum run_kind first_kind; /* the kind that saved more, when both were last tried */

  /* Rows past the last are empty. The second array is for `left`. */
  uint16_t row_begin[ROW_BEGINS], left_begin[ROW_BEGINS];
  uint16_t
      left[MOST_ENTRIES + SLICE_LANES]; /* the entries that no shape or run has taken, row by row */
  int32_t converted[MOST_ENTRIES];

  /* The rest is scratch for one slice. */
  uint16_t spare[MOST_ENTRIES];
  uint8_t lane_of[MOST_ENTRIES + 16];
  bool taken[MOST_ENTRIES];
  struct run found[MOST_ENTRIES], runs[2][MOST_ENTRIES]; /* all of one kind; the usable of each */
  struct run_table table;
};

/* part.c: slice_part packs one part. drop_taken removes from the lists of the slice that begins at
 * `row` each entry whose place in those lists is marked in `taken`. */
void slice_part(struct packing *packing, struct part *part);
void drop_taken(struct slicer *slicer, int row);

/* shapes.c: if the slice that begins at `row` suits a shape, this writes it, and takes the entries
 * that lie on the shape. Their rows' lists must be whole. */
bool write_on_shape(struct slicer *slicer, int row);

/* runs.c: both take entries and put them in the slice. find_runs_along moves the rest of the row's
 * entries to the front of its list, and returns their number. */
void find_runs_across(struct slicer *slicer, struct slice *slice);
int find_runs_along(struct slicer *slicer, struct slice *slice, uint16_t *entries, int count);

/* Whether most of these entries of a row would go into runs along it. */
bool is_dense_along(const struct slicer *slicer, const uint16_t *entries, int count);

/* pairs.c: find_pairs moves the pairs to the front of the lanes, and returns the number that every
 * lane has. The slice's stride must be 1. */
int count_pairs(const struct slicer *slicer, const uint16_t *entries, int length);
int find_pairs(struct slicer *slicer, const struct slice *slice);

/* window.c: each writes the second section, from the entries that are left. */
void write_window(struct slicer *slicer);
void write_list(struct slicer *slicer);

/* writer.c */
void write_slice(struct slicer *slicer, const struct slice *slice);
void join_group(struct slicer *slicer, struct group group);
void write_slots(struct slicer *slicer, const struct run *runs, int count);
void end_section(struct slicer *slicer);

static inline void drop_all(struct slicer *slicer, int row) {
  for (int lane = 1; lane <= SLICE_LANES; lane++)
    slicer->left_begin[row + lane] = slicer->left_begin[row];
}

/* Without a baseline instruction for it, __builtin_popcount would be a call. */
static inline int lanes_in(uint8_t mask) {
  return (int)(((mask * 0x08040201U >> 3 & 0x11111111U) * 0x11111111U) >> 28);
}

static inline void count_event(struct slicer *slicer, enum event event, double times) {
  slicer->packing->tally.count[event] += times;
}

#endif
