/* ---- The stream of steps that a sweep by wavefronts reads ----
 * A part begins with its frame, and goes on in groups. A group is a header, and then the columns of
 * `count` items with the same number of steps. ORDERING lists the rows as they are solved.
 *
 *   item        rows      a step is                           and then comes
 *   slice       4         one column for each row
 *   lone row    1         four of the row's columns           the row's last column
 *   short row   1         one of the row's columns
 *   block       2 to 4    four columns for all of its rows    the triangle among its own rows */
#pragma once

/* Columns are counted from the base, in 32 bits if they are wide, and otherwise in 16. */
struct __attribute__((packed, may_alias)) sweep_frame {
  int32_t base, wide;
};

/* Blocks of 3 and 4 rows have the kinds after SWEEP_BLOCKS. */
enum { SWEEP_END, SWEEP_SLICES, SWEEP_LONE_ROWS, SWEEP_SHORT_ROWS, SWEEP_BLOCKS };

struct __attribute__((packed, may_alias)) sweep_group {
  uint16_t kind, count;
  int32_t steps;
};

/* Rows of long vectors are prefetched this many places before they are solved. ORDERING is padded.
 */
enum { SWEEP_LOOK_AHEAD = 64, SWEEP_CACHED_BYTES = 1 << 19 };
