/* tune=measure: timing the likeliest candidates against each other, before the plan is returned. */
#ifndef SPMV_RUNTIME_TUNE_MEASURE_H
#define SPMV_RUNTIME_TUNE_MEASURE_H

#include "runtime/backends/product.h"
#include "runtime/plan/search.h"

/* Takes a product that works, and returns it or a faster one. Failures only lose a candidate. Adds
 * the number of duels to `rounds`. */
struct product *tune_by_measuring(struct search *search, struct product *first,
                                  struct provenance *provenance, int *rounds);

#endif
