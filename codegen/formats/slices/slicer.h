/* One thread's state while it turns a part into slices. Entries and rows are counted from the
 * part's first, in 16 bits. */
#ifndef SPMV_CODEGEN_FORMATS_SLICES_SLICER_H
#define SPMV_CODEGEN_FORMATS_SLICES_SLICER_H

#include "codegen/formats/slices/slices.h"

enum {
  RUN_REACH = 1 << 23,   /* how far a run may be from its row */
  NARROW_SPAN = 1 << 16, /* the columns that 16 bits can reach from a base */
  MOST_ENTRIES = MOST_PART_WORK + SLICE_LANES,
  OVERREAD = SLICE_LANES * SLICE_LANES, /* how far past a list its steps may be loaded */
  FEWEST_PAIR_STEPS = 2,                /* One would not repay a loop of its own. */
  ROW_BEGINS = WINDOW_ROWS + SLICE_LANES + 1
};

typedef uint16_t lane_entries __attribute__((vector_size(SLICE_LANES * sizeof(uint16_t))));

/* Entries that one load of x serves: x[column + lane] on a diagonal, and x[column] for a broadcast.
 * Only the lanes that are in the mask have an entry. */
enum run_kind { DIAGONAL, BROADCAST };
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
  int32_t lowest, highest; /* of those columns */
  struct group group;      /* the open one, whose header is written when it closes */
  int group_slices;
  size_t group_at;
  bool lists_are_stretches; /* Each holds consecutive entries, in their stored order. */
  int last_shape, last_entries, last_matched; /* of the latest slice that was laid on a shape */
  enum run_kind first_kind; /* the kind that saved more, when both were last tried */
  bool second_kind_helps;   /* The other kind found runs in what that one last left. */

  /* Rows past the last are empty. The second array is for `left`. */
  uint16_t row_begin[ROW_BEGINS], left_begin[ROW_BEGINS];
  uint16_t pairs[WINDOW_ROWS + 1];         /* in the list of each row of the window */
  uint8_t adjacent[MOST_ENTRIES / 8 + 16]; /* a bit for each entry: the next is one column on */
  uint16_t
      left[MOST_ENTRIES + OVERREAD]; /* the entries that no shape or run has taken, row by row */
  uint16_t low_halves[1 + MOST_ENTRIES]; /* of the columns, after one for an idle lane to read */
  int32_t converted[MOST_ENTRIES];

  /* The rest is scratch for one slice. */
  uint16_t spare[MOST_ENTRIES];
  bool taken[MOST_ENTRIES];
  int32_t keys[MOST_ENTRIES + SLICE_LANES];
  struct run runs[2][MOST_ENTRIES];
};

/* part.c: slice_part packs one part. list_entries puts every entry of some rows in their lists.
 * drop_taken removes from the lists of the slice that begins at `row` each entry whose place in
 * those lists is marked in `taken`. */
void slice_part(struct packing *packing, struct part *part);
void list_entries(struct slicer *slicer, int row, int rows);
void drop_taken(struct slicer *slicer, int row);

/* shapes.c: if the slice that begins at `row` suits a shape, this writes it, and lists the entries
 * that lie off the shape. */
bool write_on_shape(struct slicer *slicer, int row);

/* runs.c: both take entries and put them in the slice. find_runs_along moves the rest of the row's
 * entries to the front of its list, and returns their number. */
void find_runs_across(struct slicer *slicer, struct slice *slice);
int find_runs_along(struct slicer *slicer, struct slice *slice, uint16_t *entries, int count);

/* Whether most of these entries of a row would go into runs along it. */
bool is_dense_along(const struct slicer *slicer, const uint16_t *entries, int count);

/* pairs.c: mark_adjacent prepares a part. count_row_pairs finds the pairs in the lists of some
 * rows, for `pairs`. shared_pairs is the number that every lane of a slice has. take_pairs takes
 * that many out of each lane, and lists their first entries in `starts`. The slice's stride must
 * be 1. */
void mark_adjacent(struct slicer *slicer);
void count_row_pairs(struct slicer *slicer, const uint16_t *rows, int count);
int shared_pairs(const struct slicer *slicer, const struct slice *slice);
void take_pairs(struct slicer *slicer, struct slice *slice, int count, struct lane *starts);

/* gathers.c: narrow_steps says how many of a slice's first `count` steps have all their columns
 * within 16 bits of `base`. write_gathers writes all that follows its runs. */
int narrow_steps(const struct slicer *slicer, const struct slice *slice, int count, int32_t base);
void write_gathers(struct slicer *slicer, struct slice *slice, const struct group *group);

/* window.c: each writes the second section, from the entries that are left. */
void write_window(struct slicer *slicer);
void write_list(struct slicer *slicer);

/* writer.c */
void write_slice(struct slicer *slicer, struct slice *slice);
void join_group(struct slicer *slicer, const struct group *group, int slices);
void write_slots(struct slicer *slicer, const struct run *runs, int count);
void end_section(struct slicer *slicer);

/* The caller sets the lanes. Clearing them first would take as long as writing a short slice. */
static inline void start_slice(struct slice *slice, enum group_kind kind, int row) {
  slice->kind = kind;
  slice->row[0] = (uint16_t)row;
  slice->run_count[DIAGONAL] = slice->run_count[BROADCAST] = 0;
  slice->stride = 1;
}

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
