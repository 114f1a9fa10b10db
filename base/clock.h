/* The clock for timings and deadlines. */
#ifndef SPMV_BASE_CLOCK_H
#define SPMV_BASE_CLOCK_H

#include <time.h>

/* Returns 0 if there is no such clock. */
static inline double read_clock(clockid_t clock) {
  struct timespec now = {0};
  clock_gettime(clock, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Returns the seconds since an arbitrary moment. The result never decreases. */
static inline double clock_seconds(void) { return read_clock(CLOCK_MONOTONIC); }

#endif
