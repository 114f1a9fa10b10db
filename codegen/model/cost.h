/* The cost model for the CPU. A strategy counts what its kernel would do, and this turns the counts
 * into seconds. It never looks at a clock, so a choice can be repeated. */
#ifndef SPMV_CODEGEN_MODEL_COST_H
#define SPMV_CODEGEN_MODEL_COST_H

#include "codegen/model/prices.h"
#include "codegen/problem.h"

enum event {
  TERMS,           /* one scalar multiply-add, with its loads */
  ROWS,            /* one row started and finished by itself */
  SLICES,          /* 8 rows started and finished together */
  SCATTERS,        /* a slice's lanes stored apart, or added up */
  RUN_STEPS,       /* a diagonal or broadcast step */
  PAIR_STEPS,      /* a step that gathers two neighbours for each lane */
  GATHER_STEPS,    /* a step that gathers one element for each lane */
  FIXED_STEPS,     /* a step in unrolled code: a stencil's point, or a block's column */
  BLOCKS,          /* a dense block */
  MASKINGS,        /* a gather or a stencil's point with idle lanes */
  DECODES,         /* a vector of values read from slots */
  EXPANSIONS,      /* such a vector that is spread over a mask */
  MISPREDICTIONS,  /* a loop whose length is not that of the one before */
  STRUCTURE_BYTES, /* a byte read from anything but slots, x and y */
  PLANE_BYTES,     /* such a byte that lies in the planes of a symmetric stencil */
  SLOTS,           /* a slot, whether or not it holds an entry */
  GAPS,            /* a slot of a run that holds none */
  PACKING_WORK, /* not of a product: about a nanosecond of searching for structure, while packing */
  EVENT_COUNT
};

/* What one product would do. */
struct tally {
  double count[EVENT_COUNT];
  bool reorders_x;  /* x is first copied into the order of its columns' use. */
  bool small_table; /* A table of values is looked up by a shuffle. */
};

struct estimate {
  double seconds; /* of one product */
  double bytes;   /* of the layout */
  int threads;    /* the number that makes it quickest */
};

struct estimate estimate_product(const struct problem *problem, const struct recipe *recipe,
                                 const struct tally *tally);

/* A rough time for making the layout, on all of the problem's threads. */
double packing_seconds(const struct problem *problem, const struct recipe *recipe,
                       const struct tally *tally);

/* The time for all of the problem's threads to read this many bytes, at every product. */
double streaming_seconds(const struct problem *problem, double bytes);

/* The time to copy a block of x in and one of y out, a batch of vectors at a time. */
double copying_seconds(const struct problem *problem, int64_t vectors, int64_t batch);

/* The cost of one part beside the others of its layout, in arbitrary units. */
int64_t relative_work(const struct problem *problem, const struct recipe *recipe,
                      const struct tally *tally);

/* Whether a product begins by copying x. */
bool prepares_x(const struct recipe *recipe, const struct tally *tally);

/* ---- The model in two halves, so that prices can be fitted ---- */

/* How much a product needs of each thing that has a price, and the bytes that it streams. */
struct demand {
  double amount[PRICE_COUNT];
  double bytes;
  int loops; /* that its threads share */
};

struct demand demand_of(const struct problem *problem, const struct recipe *recipe,
                        const struct tally *tally);
double predict_seconds(const struct demand *demand, const struct prices *prices,
                       const struct target *target, int threads);

/* ---- Choices that are made by rule ---- */

/* Whether the core waits for a layout that comes from main memory, and not for x. If so,
 * prefetching pays, and so may several streams. */
bool waits_for_memory(const struct problem *problem, const struct recipe *recipe,
                      const struct tally *tally);
int streams_that_pay(const struct problem *problem, const struct recipe *recipe,
                     const struct tally *tally);

/* Whether so much passes through the caches in one product that little of y would stay there. */
bool streamed_stores_pay(const struct problem *problem, const struct recipe *recipe,
                         const struct tally *tally);

#endif
