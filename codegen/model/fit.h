/* Fitting the cost model's prices to timings. */
#ifndef SPMV_CODEGEN_MODEL_FIT_H
#define SPMV_CODEGEN_MODEL_FIT_H

#include "codegen/model/cost.h"

/* One product that was timed. */
struct observation {
  struct demand demand;
  int threads;
  double seconds;
};

/* The typical factor by which the prices mispredict: the root mean square, taken in logarithms. */
double fit_error(const struct prices *prices, const struct target *target,
                 const struct observation *observations, int count);

/* Moves the prices to where they predict the observations best. A price that those say little about
 * stays near its old value, and so does the machine's bandwidth unless many threads were timed. */
void fit_prices(struct prices *prices, const struct target *target,
                const struct observation *observations, int count);

#endif
