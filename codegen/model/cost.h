/* The cost model. A strategy counts what its kernel would do, and this turns the counts into
 * seconds on a typical core. It never looks at a clock, so a choice can be repeated. */
#ifndef SPMV_CODEGEN_MODEL_COST_H
#define SPMV_CODEGEN_MODEL_COST_H

#include "codegen/problem.h"

enum event {
  TERMS,     /* one scalar multiply-add, with its loads */
  ROWS,      /* one row started and finished by itself */
  SLICES,    /* 8 rows started and finished together */
  SCATTERS,  /* a slice's lanes stored apart, or added up */
  RUN_STEPS, /* a diagonal or broadcast step */
  PAIR_STEPS,
  GATHER_STEPS,
  FIXED_STEPS, /* a step in unrolled code: a stencil's point, or a block's column */
  BLOCKS,
  MASKINGS,        /* a gather or a stencil's point with idle lanes */
  DECODES,         /* a vector of values read from slots */
  MISPREDICTIONS,  /* a loop whose length is not that of the one before */
  STRUCTURE_BYTES, /* everything read but slots, x and y */
  SLOTS,
  GAPS, /* slots of runs that hold no entry */
  EVENT_COUNT
};

struct tally {
  double count[EVENT_COUNT];
};

struct estimate {
  double seconds; /* of one product */
  double bytes;   /* of the layout */
  int threads;    /* how many are worth waking */
};

struct estimate estimate_product(const struct problem *problem, const struct recipe *recipe,
                                 const struct tally *tally);

/* The cost of one part beside the others of its layout, in arbitrary units. */
int64_t relative_work(const struct problem *problem, const struct recipe *recipe,
                      const struct tally *tally);

/* Both are for a layout that comes from main memory, unless x is what the core waits for. */
int streams_that_pay(const struct problem *problem, const struct recipe *recipe,
                     const struct tally *tally);
bool prefetch_pays(const struct problem *problem, const struct recipe *recipe,
                   const struct tally *tally);

/* Whether so much passes through the caches in one product that little of y would stay there. */
bool streamed_stores_pay(const struct problem *problem, const struct recipe *recipe,
                         const struct tally *tally);

#endif
