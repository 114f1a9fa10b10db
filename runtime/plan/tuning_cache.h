/* Records in the cache which recipe was chosen for a matrix. The cost model is quick, and its
 * choice must not depend on the cache. So a record is read only to avoid repeating a measurement,
 * or to find a kernel that was compiled elsewhere. */
#ifndef SPMV_RUNTIME_PLAN_TUNING_CACHE_H
#define SPMV_RUNTIME_PLAN_TUNING_CACHE_H

#include "runtime/plan/analysis.h"

/* A failure to write is ignored, since nothing needs the entry. `whole` is false if the search was
 * cut short, and its winner is then kept only for plans with the same `calls`. */
void tuning_cache_write(const struct analysis *analysis, const struct recipe *recipe,
                        struct digest kernel, bool whole);

/* Finds the choice that was recorded for a machine with the instruction set `simd`. Returns false
 * if there is none, or if it is not valid for this matrix. */
bool tuning_cache_read(const struct analysis *analysis, enum simd simd, struct candidate *choice);

#endif
