/* ---- The stream of steps that a slice traversal reads ----
 * A slice is 8 lanes, and a step gives each lane one term. Slices with the same numbers of steps
 * form a group, which is a header followed by their steps:
 *
 *   diagonal   32 bits: (column - first row) << 8 | mask    one load of x
 *   broadcast  the same                                     one element of x for all lanes
 *   pair       8 columns of 16 bits, from the group's base  two neighbours of x for each lane
 *   full       the same                                     a gather
 *   masked     a mask byte, then the same
 *   wide       a mask byte, then 8 columns of 32 bits
 *
 * A part has two sections, each closed by GROUP_END. The first takes its rows in order. The second
 * holds whatever that order did not suit; it runs first, and leaves its sums in a window. */
#ifndef SPMV_KERNEL_GROUPS
#define SPMV_KERNEL_GROUPS

/* Enough rows to sort into slices of nearly equal lengths, and few enough for the L1 cache. */
enum { SLICE_LANES = 8, WINDOW_ROWS = 1024 };

enum group_kind {
  GROUP_END,
  GROUP_CONSECUTIVE, /* the lanes are the next 8 rows */
  GROUP_SCATTERED,   /* the lanes are any 8 rows of the window, named in 16 bits before the steps */
  GROUP_ALONG,       /* the lanes all belong to one row, named likewise */
  GROUP_SHAPE        /* + n: the next 8 rows lie on the nth shape of a stencil. Each slice is an
                        `enum masking` in a byte, and then its mask bytes. */
};

enum masking { UNMASKED, MASK_EACH_POINT, MASK_EACH_TRACK };

/* Three adjacent diagonals with constant values can share the last one's load of x. The points of
 * a shape are then summed in tracks: track t holds those that lie t before their load, and whose
 * sums therefore belong t rows further on. */
enum { SHARING_POINTS = 3, LONE_TRACK = SHARING_POINTS, TRACKS };

struct __attribute__((packed, may_alias)) group {
  uint16_t kind : 4, slices : 12;
  uint16_t diagonals, broadcasts, pairs, full, masked, wide;
  int32_t base;
};

#endif
