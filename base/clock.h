/* The clock for timings and deadlines. */
#ifndef SPMV_BASE_CLOCK_H
#define SPMV_BASE_CLOCK_H

#include <time.h>

/* Returns the seconds since an arbitrary moment. The result never decreases. */
static inline double clock_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

#endif
