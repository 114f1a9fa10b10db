/* Allocation that records its own failures. Everything here is released by free(). */
#ifndef SPMV_BASE_MEMORY_H
#define SPMV_BASE_MEMORY_H

#include "base/common.h"

#include <stdlib.h>

/* Aligned to a cache line, and on huge pages if large. Never NULL for a count of zero. */
void *allocate(int64_t count, size_t size);
void *allocate_zeroed(int64_t count, size_t size);
void *allocate_copy(const void *data, int64_t count, size_t size);

/* The same for memory that will soon be freed, and may therefore waste most of a huge page. */
void *allocate_scratch(int64_t bytes);

/* Rounds one thread's share of an array up, so that it has cache lines of its own, and huge pages
 * too if it is large. */
int64_t whole_pages(int64_t bytes);

/* Two threads that first write to one huge page at the same time both wait while it is cleared. So
 * if some threads are about to fill only a few, this has each of them clear a different one. */
void touch_pages(void *memory, int64_t bytes, int threads);

/* The most that this process could hold: physical memory, or a lower limit set on it. */
double memory_limit(void);

#endif
