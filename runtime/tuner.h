/* tune=measure: timing the likeliest candidates against each other. */
#ifndef SPMV_RUNTIME_TUNER_H
#define SPMV_RUNTIME_TUNER_H

#include "runtime/product.h"
#include "runtime/study.h"

/* Takes a product that works, and returns it or a faster one. Failures only end the search. */
struct product *tune_by_measuring(const struct study *study, struct product *first,
                                  struct provenance *provenance);

#endif
