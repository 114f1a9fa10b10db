/* The layout and traversal that `sliced`, `runs`, `stencil` and their classic forms share;
 * templates/cpu/groups.h describes it. A recipe with a `fill` has runs, and one with `coefficients`
 * has shapes. */
#ifndef SPMV_CODEGEN_FORMATS_SLICES_SLICES_H
#define SPMV_CODEGEN_FORMATS_SLICES_SLICES_H

#include "base/error.h"
#include "codegen/packing.h"
#include "codegen/strategy.h"
#include "templates/cpu/groups.h"

/* The classic formats forgo some of the slicer's choices. */
enum classic_form { NOT_CLASSIC, FORM_ELL, FORM_JDS, FORM_DIA };

/* What a strategy works out before its parts are packed. */
struct slicing {
  const int32_t *position; /* the new number of each column, or NULL */
  const struct stencil *stencil;

  /* For a symmetric stencil. While costs are being sampled there are no values yet. */
  struct shape planes; /* their distances from the main diagonal */
  const char *plane_values;
  int64_t plane_size;

  /* For a constant stencil. The kernel sums by tracks those shapes that have their bit set. */
  uint8_t track_of[MOST_SHAPES][MOST_SHAPE_POINTS];
  int tracked_shapes;

  enum classic_form form;
};

struct cut slice_cut(const struct problem *problem);

/* Samples the layout and offers its variants. `tally`, if given, receives the counts. */
spmv_status add_slices(struct candidates *candidates, const struct problem *problem,
                       struct recipe recipe, const struct slicing *slicing, unsigned allowed,
                       struct tally *tally);

/* The layout must have been partitioned by slice_cut. */
spmv_status pack_slices(struct host_layout *layout, const struct problem *problem,
                        const struct recipe *recipe, const struct slicing *slicing);

void emit_slices(const struct problem *problem, const struct recipe *recipe, bool shapes,
                 struct buffer *source);

#endif
