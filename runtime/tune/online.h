/* tune=online: candidates are made in the background, and timed in the caller's own products. */
#ifndef SPMV_RUNTIME_TUNE_ONLINE_H
#define SPMV_RUNTIME_TUNE_ONLINE_H

#include "runtime/tune/live_timing.h"

/* Returns a live timing that is driven by the online tuner, for the caller to free; or NULL on
 * failure. The tuner does no work until the plan's second product. */
struct live_timing *online_create(void);

#endif
