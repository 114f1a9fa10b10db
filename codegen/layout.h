/* A layout in the host's memory. It owns the arrays that were made for it, and borrows the rest
 * from the matrix, which must outlive it. */
#ifndef SPMV_CODEGEN_LAYOUT_H
#define SPMV_CODEGEN_LAYOUT_H

#include "base/buffer.h"
#include "base/threads/pipeline.h"
#include "matrix/matrix.h"
#include "templates/abi.h"

/* Some rows of a part that is larger than the cache. Its laps run in turn, and each may still add
 * to earlier rows. After this one, the part's rows before `finished` have their final values. */
struct lap {
  struct part rows;
  int64_t finished;
};

struct host_layout {
  struct layout view;
  bool owned[ARRAY_COUNT];
  struct buffer arena;         /* Owned arrays are cut from this while it has room. */
  int64_t arena_expected;      /* the bytes of it that will probably be used */
  int64_t unused[ARRAY_COUNT]; /* the bytes of each array that hold nothing */
  bool is_compact; /* Whoever will copy the arrays sets this, to have the parts in order. */
  unsigned type;   /* the type flags of its values */

  /* How VALUES is filled. The encoding is NULL if the values are the matrix's own. */
  const struct encoding *encoding;
  int slot_unit;
  bool relies_on_values; /* It borrows the values, but is right only while they stay as they are. */

  /* If the matrix was reordered, this is the layout's own copy of its `ordering`. */
  int32_t *ordering;

  /* Under values=changing, this is the entry in each slot of VALUES, counted from its part's first.
   * In a reordered layout it is the entry of the matrix as it was given, counted from 0. */
  uint32_t *slots;
  int64_t *slot_ends; /* where the slots of each part end, if `slots` is kept */
  int64_t slot_count; /* of all the parts together */

  struct pipeline pipeline; /* the parts as tasks, if they are not independent */

  /* If the parts are too large for an epilogue to find their y in the cache, each has these. */
  struct lap *laps;
  int64_t laps_per_part;
};

/* This marks a slot that holds no entry. */
#define NO_ENTRY UINT32_MAX

extern const char *const array_names[ARRAY_COUNT];

static inline const struct part *layout_parts(const struct host_layout *layout) {
  return layout->view.array[PARTS].data;
}

/* The entry that a part's `slots` are counted from. */
static inline int64_t slots_count_from(const struct host_layout *layout, int64_t part) {
  return layout->ordering ? 0 : layout_parts(layout)[part].first_entry;
}

/* Gives a zeroed layout its shape. */
void layout_start(struct host_layout *layout, const spmv_matrix *A);

/* These give a layout an array. layout_allocate makes a new one, which is not initialised.
 * layout_borrow points to one that stays the matrix's. layout_adopt takes over a buffer's memory,
 * and leaves the buffer empty. */
void *layout_allocate(struct host_layout *layout, enum array_name name, int64_t count, size_t size);
void layout_borrow(struct host_layout *layout, enum array_name name, const void *data,
                   int64_t count, size_t size);
spmv_status layout_adopt(struct host_layout *layout, enum array_name name, struct buffer *buffer);

/* An arena for `most` bytes, of which `expected` will probably be used. It is empty if those are
 * too few for huge pages, or if memory runs out. */
struct buffer new_arena(int64_t expected, int64_t most);

/* Says that layout_allocate will soon be asked for about that much in all, so that the arrays can
 * share an arena. It takes `spare` if that is given and large enough. Only the first large amount
 * is heeded. */
spmv_status layout_reserve(struct host_layout *layout, struct buffer *spare, int64_t expected,
                           int64_t most);

/* Two threads that first write to one huge page at the same time both wait while it is cleared. So
 * each thread that is about to fill the arena first has a different one cleared, by this. */
void layout_touch(const struct host_layout *layout, int thread);

/* Frees the steps, masks and slots, and puts the arena back as it was before they were made. */
void layout_unpack(struct host_layout *layout, struct buffer arena);

/* Takes an array away, and frees it if it is the layout's own. */
void layout_drop(struct host_layout *layout, enum array_name name);

/* Completes the layout of a reordered matrix, which need not outlive it. */
spmv_status layout_keep_ordering(struct host_layout *layout, const spmv_matrix *reordered);

/* These return the bytes of the layout that a product reads, and the bytes that the layout owns. */
int64_t layout_bytes_read(const struct host_layout *layout);
int64_t layout_bytes_owned(const struct host_layout *layout);

void layout_free(struct host_layout *layout);

#endif
