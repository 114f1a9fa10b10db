/* Remembering what was chosen for a matrix. The model is quick and must not depend on the cache, so
 * this is read only to spare a measurement, or to find a kernel that was compiled elsewhere. */
#ifndef SPMV_RUNTIME_PLAN_TUNING_CACHE_H
#define SPMV_RUNTIME_PLAN_TUNING_CACHE_H

#include "runtime/plan/analysis.h"

/* A failure is passed over, since nothing needs the entry. The winner of a search that was not
 * `whole` is kept only for plans with the same `calls`. */
void tuning_cache_write(const struct analysis *analysis, const struct recipe *recipe,
                        struct digest kernel, bool whole);

/* The choice made for a machine of level `simd`, if it is remembered and is valid for this matrix.
 */
bool tuning_cache_read(const struct analysis *analysis, enum simd simd, struct candidate *choice);

#endif
