/* What the doubles of the driver and of CUDA's libraries share, and what tests may ask of them.
 *
 * DOUBLE_FAULT is "stub", "no-device", "old" or "crashed". DOUBLE_MEMORY is the device's size in
 * bytes. */
#ifndef SPMV_TESTS_DOUBLES_DRIVER_H
#define SPMV_TESTS_DOUBLES_DRIVER_H

#include <cuda.h>
#include <stdbool.h>

/* Allocations, modules, events and references to the context that have not been given back. */
extern int double_live_objects;

/* The calls that a product or a solver might make, and among them the launches, the copies and the
 * waits. */
extern struct double_counts {
  int calls, launches, copies, waits;
} double_counts;

/* Fails unless a context is current; and, for a call that allocates or waits, during a capture,
 * which it then invalidates, unless the thread is in the relaxed mode. */
CUresult double_allows(bool waits);

bool double_has_context(void);
bool double_is_capturing(void);

/* Whether this is device memory; and whether a kernel can reach it, as it can pinned memory too. */
bool double_holds(const void *address, size_t bytes);
bool double_reaches(const void *address);

/* Runs whatever is queued, on every stream. */
void double_drain(void);

#endif
