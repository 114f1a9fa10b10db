/* A cycle for several real vectors at once, each in one lane of a SIMD register. Such a block is
 * stored by rows. relaxation.h has its loops, and this has the way in and out. */
#ifndef SPMV_MULTIGRID_LANES_H
#define SPMV_MULTIGRID_LANES_H

#include "multigrid/relaxation.h"

enum { LANES = 8 };

/* Up to LANES real vectors, stored by rows. */
struct lanes {
  void *values;
  unsigned type;
  int64_t rows, vectors, ld;
};

/* Sets each size as power_of_two_above would for that vector. */
void measure_lanes(const struct lanes *block, double sizes[LANES], int threads);

/* Each vector of `to` is its factor times that of `from`, or zero if `from` has none. */
void convert_lanes(const struct lanes *to, const struct lanes *from, const double factors[LANES],
                   int threads);

/* The build includes lanes_of_type.h for each type. The tables of the complex ones are empty. */
extern const struct relaxation_functions *const lane_functions[4];

#endif
