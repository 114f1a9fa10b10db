/* What was measured of each family of CPU, for the cost model. */
#ifndef SPMV_CODEGEN_MODEL_CORES_H
#define SPMV_CODEGEN_MODEL_CORES_H

#include "codegen/model/cost.h"

/* Cycles: a fixed number, and so many for each register that a vector takes. */
struct price {
  double fixed, per_packet;
};

struct prices {
  struct price event[EVENT_COUNT];
  double prepared;   /* an element of x copied before the product */
  double skipping;   /* spreading a run's values over its mask */
  double full_width; /* a gather with AVX-512, which closes a port that assembling it needs */
  double mask_register, built_mask, run_mask; /* the last two for each register */
};

struct core {
  const struct prices *prices;
  double shared_cache_speed; /* bytes a second */

  /* For a layout that comes from main memory. */
  int streams, streams_beside_gathers;
  bool prefetch;

  /* y is streamed if a product moves this many times the shared cache, and this many times y. */
  double streamed_from_caches, streamed_from_y;
};

const struct core *core_of(const struct problem *problem);

#endif
