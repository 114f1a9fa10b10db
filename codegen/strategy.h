/* One way to multiply. The planner knows strategies only through this. */
#ifndef SPMV_CODEGEN_STRATEGY_H
#define SPMV_CODEGEN_STRATEGY_H

#include "codegen/layout.h"
#include "codegen/model/cost.h"

struct candidate {
  struct recipe recipe;
  struct estimate estimate;
  struct tally tally; /* what the estimate rests on */
};

/* What one strategy offers for one problem. */
struct candidates {
  struct buffer list;
  const char *refusal; /* why there are none, if the strategy knows */
};

struct strategy {
  const char *name, *summary;
  bool in_place;     /* it copies neither values nor columns */
  bool reproducible; /* it can sum each row in stored order */

  /* Completes `recipe`, which has only its name, in each way worth considering, and offers each. */
  spmv_status (*propose)(const struct problem *problem, struct recipe recipe,
                         struct candidates *candidates);

  /* Fills a zeroed layout, which the caller frees even on failure. */
  spmv_status (*pack)(const struct problem *problem, const struct recipe *recipe,
                      struct host_layout *layout);

  /* Appends its constants, the preludes and its traversal. Sizes must stay out of the source. */
  void (*emit)(const struct problem *problem, const struct recipe *recipe, struct buffer *source);

  bool gpu;
  bool by_name; /* a classic format that another strategy generalises, so it is never chosen unasked
                 */
};

extern const struct strategy *const strategies[];
extern const int strategy_count;

/* NULL, with an error that lists the names, if there is none. */
const struct strategy *find_strategy(const char *name, const struct options *options);

/* What multiplies options->vectors row-major vectors at once. It only packs and emits. */
const struct strategy *strategy_for_many(const struct problem *problem);

static inline spmv_status decline(struct candidates *candidates, const char *reason) {
  candidates->refusal = reason;
  return SPMV_OK;
}

/* Declines, and returns true, if a layout with so many slots would be mostly padding. */
bool refuses_padding(struct candidates *candidates, const struct problem *problem, double slots);

/* Each offers a recipe, unless the options rule it out. The second prices it for the CPU. */
void add_candidate(struct candidates *candidates, const struct problem *problem,
                   const struct candidate *candidate);
void add_recipe(struct candidates *candidates, const struct problem *problem, struct recipe recipe,
                const struct tally *tally);

/* What a traversal allows, beyond the encodings that keep values in slots. */
enum { WITHOUT_SLOTS = 1, WITH_GATHERS = 2, WITH_HOT_FIRST = 4, WITH_SKIPPED_PADDING = 8 };

/* Offers a packed recipe in each encoding and instruction set that applies. */
void add_variants(struct candidates *candidates, const struct problem *problem,
                  struct recipe recipe, const struct tally *tally, unsigned allowed);

#endif
