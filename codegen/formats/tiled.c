/* tiled: the name of the layout in runtime/tiles/. One copy of it serves several plans, and its
 * kernels are a part of the library, so it has no candidates for the planner to rank. */
#include "codegen/strategy.h"

static spmv_status propose(const struct problem *problem, struct candidate candidate,
                           struct candidates *candidates) {
  (void)problem, (void)candidate;
  return decline(candidates, "it is only for a plan's plain product, with AVX2 or NEON, and has no "
                             "kernel to emit or to tune");
}

const struct strategy tiled_strategy = {"tiled",
                                        "tiles with 16-bit indices, for A and its transpose alike",
                                        {[OPERATION_SPMV] = {propose}}};
