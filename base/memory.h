/* Allocation that records its own failures. Everything here is released by free(). */
#ifndef SPMV_BASE_MEMORY_H
#define SPMV_BASE_MEMORY_H

#include "base/common.h"

#include <stdlib.h>

/* Aligned to a cache line, and on huge pages if it gains by them. Never NULL for a count of zero.
 */
void *allocate(int64_t count, size_t size);
void *allocate_zeroed(int64_t count, size_t size);
void *allocate_copy(const void *data, int64_t count, size_t size);

/* The same for memory that will soon be freed, and may therefore waste most of a huge page. */
void *allocate_scratch(int64_t bytes);

/* Has the system provide one of an array's huge pages now, if much of it lies in the first `bytes`.
 * Other threads may be writing there. */
void touch_huge_page(void *memory, int64_t bytes, int64_t page);

/* The most that this process could hold: physical memory, or a lower limit set on it. */
double memory_limit(void);

#endif
