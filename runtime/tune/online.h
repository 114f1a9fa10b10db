/* tune=online: candidates are made in the background, and timed in the caller's own products. */
#ifndef SPMV_RUNTIME_TUNE_ONLINE_H
#define SPMV_RUNTIME_TUNE_ONLINE_H

#include "runtime/tune/live_timing.h"

/* Returns a product that is tuned as the options say, or NULL on failure. Under tune=online, the
 * tuner does no work until the second call. */
struct linop *tuned_product(const spmv_matrix *given, const struct options *options,
                            stopwatch *clock);

#endif
