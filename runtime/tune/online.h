/* tune=online: candidates are made in the background, and timed in the caller's own products. */
#ifndef SPMV_RUNTIME_TUNE_ONLINE_H
#define SPMV_RUNTIME_TUNE_ONLINE_H

#include "runtime/tune/live_timing.h"

/* A trial with its coach, or NULL. No work is done until the second product. */
struct trial *online_create(const struct problem *problem);

#endif
