/* ---- The stream of steps that a slice traversal reads ----
 * A slice is 8 lanes, and a step gives each lane one term. Slices with the same numbers of steps
 * form a group, which is a header followed by their steps. A part has two sections. The first takes
 * its rows in order. The second holds any other entries. It runs first, and leaves its sums in an
 * array, the window, for the first section to add. */
#pragma once
#if !LISTED_REMAINDER

/*   step       in the stream                                 elements of x
 *   diagonal   32 bits: (column - first row) << 8 | mask     one load
 *   broadcast  the same                                      one element for all lanes
 *   pair       8 columns of 16 bits, from the group's base   two neighbours for each lane
 *   full       the same                                      a gather
 *   masked     a mask byte, then the same                    a gather with idle lanes
 *   wide       a mask byte, then 8 columns of 32 bits        a gather from anywhere in x */
#endif

enum { SLICE_LANES = 8 };
enum { WINDOW_ROWS = 1024 }; /* Enough rows to sort well, and few enough for the L1 cache. */

enum group_kind {
  GROUP_END,         /* The section ends. */
  GROUP_CONSECUTIVE, /* The lanes are the next 8 rows. */
  GROUP_SCATTERED,   /* They are any 8 rows of the window, named in 16 bits before the steps. */
  GROUP_ALONG,       /* They all belong to one row, which is named in the same way. */
  GROUP_SHAPE        /* + n: They are the next 8 rows, and lie on the nth shape of a stencil. */
};

/* A slice on a stencil's shape is stored as one of these in a byte, and then its mask bytes. */
enum masking { UNMASKED, MASK_EACH_POINT, MASK_EACH_SHIFT, CLIPPED };

/* Three adjacent diagonals with constant values can share the last one's load of x. Shifted
 * accumulator s sums the diagonals that lie s columns before the load that they use. Its sums
 * therefore belong to the rows that are s further on. */
enum { SHARING_POINTS = 3, UNSHARED = SHARING_POINTS, ACCUMULATORS };

struct __attribute__((packed, may_alias)) group {
  uint16_t kind : 4, slices : 12;
  uint16_t diagonals, broadcasts, pairs, full, masked, wide;
  int32_t base;
};

/* A kernel that does not have a stencil's offsets compiled in finds them in LENGTHS. */
struct stencil_point {
  int32_t offset, source, accumulator;
};

struct stencil_table {
  int32_t planes, shifted_shapes, first_point[9];
  struct stencil_point point[];
};
