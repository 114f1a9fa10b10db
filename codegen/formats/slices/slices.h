/* The layout and kernel that `sliced`, `runs`, `stencil` and their classic forms share. Rows are
 * taken 8 at a time, one in each SIMD lane, as in SELL-C-sigma. templates/cpu/groups.h describes
 * the layout. Each of those formats says in a `struct slicing` which of its features it uses. */
#ifndef SPMV_CODEGEN_FORMATS_SLICES_SLICES_H
#define SPMV_CODEGEN_FORMATS_SLICES_SLICES_H

#include "base/error.h"
#include "codegen/packing.h"
#include "codegen/strategy.h"
#include "templates/cpu/groups.h"

extern struct parameter fill_parameter, pairs_parameter, gather_parameter, stores_parameter;

/* Every format of slices has these. */
#define SLICE_PARAMETERS &gather_parameter, &stores_parameter

enum sorting { SORT_IF_IT_PAYS, SORT_NEVER, SORT_ALWAYS };

/* What a stencil works out before its parts are packed. */
struct shaping {
  const struct stencil *stencil;
  bool constant; /* Each point has one value, which the shape holds. */
  struct point_index index[MOST_SHAPES];

  /* These are for a symmetric stencil. While costs are being sampled, there are no values yet. */
  struct shape planes; /* their distances from the main diagonal */
  struct point_index plane_index;
  const char *plane_values;
  int64_t plane_size;

  /* These are for a constant stencil. A shape whose bit is set uses shifted accumulators. */
  uint8_t accumulator_of[MOST_SHAPES][MOST_SHAPE_POINTS];
  int shifted_shapes;
};

static inline bool has_stored_points(const struct shaping *shaping) {
  return !shaping->constant && !shaping->planes.points;
}

/* It borrows what it points to. A zeroed one gathers every entry. */
struct slicing {
  const struct shaping *shaping; /* Slices are laid on a stencil where they fit it. */
  bool lists_remainder;          /* What fits no shape is listed entry by entry. */

  int fill;            /* the fewest entries that make a run, or 0 for no runs */
  bool only_diagonals; /* There are no broadcast runs. */
  bool skips_gaps;     /* The gaps in a run have no slots. */
  bool pairs;          /* Neighbouring entries of a row share a load. */

  enum sorting
      sorting; /* of a part's rows by length; SORT_ALWAYS also keeps each row in one lane */
  bool pads_to_longest; /* Every slice has as many steps as the matrix's longest row. */

  const int32_t *position; /* the new number of each column, or NULL */
};

struct cut slice_cut(const struct problem *problem);

/* Declines, and returns true, if the matrix cannot be cut into slices. */
bool refuses_slices(struct candidates *candidates, const struct problem *problem);

/* Counts what the layout would cost, from a sample of its parts. The second also decides whether
 * pairs pay, and notes that in the recipe and the slicing. */
spmv_status sample_slices(struct candidate *candidate, const struct problem *problem,
                          const struct slicing *slicing);
spmv_status sample_with_pairs(struct candidate *candidate, const struct problem *problem,
                              struct slicing *slicing);

/* Adds a sampled candidate in each encoding and instruction set that applies. */
void add_slices(struct candidates *candidates, const struct problem *problem,
                struct candidate candidate, const struct slicing *slicing);

/* A slicing with the recipe's `fill` and `pairs`. */
struct slicing slicing_of(const struct recipe *recipe);

/* The layout must have been partitioned by slice_cut. */
spmv_status pack_slices(struct host_layout *layout, const struct problem *problem,
                        const struct candidate *choice, const struct slicing *slicing);

/* A prebuilt kernel has every kind of step, and reads any stencil's offsets as data, so one serves
 * all the formats. For any other, a stencil must also describe its points. */
void describe_slices(struct kernel_description *kernel, const struct problem *problem,
                     const struct candidate *choice, const struct slicing *slicing);

#endif
