/* A strategy is a format for the matrix, with a method for each operation that it can do. The
 * planner knows formats only through this. */
#ifndef SPMV_CODEGEN_STRATEGY_H
#define SPMV_CODEGEN_STRATEGY_H

#include "codegen/description.h"
#include "codegen/layout.h"
#include "codegen/model/cost.h"

/* One recipe of one strategy, with what the cost model expects of it. */
struct candidate {
  const struct strategy *strategy;
  struct recipe recipe;
  struct tally tally;
  struct estimate estimate;
};

/* The list that strategies add their candidates to. Whoever calls `propose` owns it. */
struct candidates {
  struct buffer list;
  const char *refusal; /* why the last strategy added none, if it knows */
};

struct prebuilt;

/* How a format does one operation. */
struct strategy_method {
  /* Adds a candidate for each set of parameters that is worth considering. `start` is a blank
   * candidate of this strategy, to be copied and filled in. */
  spmv_status (*propose)(const struct problem *problem, struct candidate start,
                         struct candidates *candidates);

  /* Fills a zeroed layout, which the caller frees even on failure. */
  spmv_status (*pack)(const struct problem *problem, const struct candidate *choice,
                      struct host_layout *layout);

  /* Adds the kernel's constants and templates to the description. It must not add the matrix's
   * sizes, so that matrices can share a kernel. */
  void (*describe)(const struct problem *problem, const struct candidate *choice,
                   struct kernel_description *kernel);

  /* Lists the kernels that should come with the library, as prebuilt.h explains. It is called for
   * each instruction set, type, and width of offset and index. `start` holds those, and a blank
   * candidate of this strategy. This may be NULL. */
  void (*prebuild)(struct buffer *list, struct prebuilt start);
};

struct strategy {
  const char *name, *summary;
  struct strategy_method methods[OPERATION_COUNT];
  struct parameter *parameters[8]; /* its own parameters, and then NULLs */
  const void *variant;             /* data that tells apart strategies with the same methods */

  enum device_kind device;
  bool in_place;     /* It copies neither values nor columns. */
  bool reproducible; /* It can sum each row in stored order. */
  bool by_name;      /* Another strategy generalises it, so it is used only when asked for. */
};

extern const struct strategy *const strategies[];
extern const int strategy_count;

/* Returns NULL, with an error that lists the names, if the options' device has no such strategy. */
const struct strategy *find_strategy(const char *name, const struct options *options);

/* ---- Using a candidate ---- */

/* Returns the strategy's candidate with no parameters set. */
struct candidate blank_candidate(const struct strategy *strategy);

spmv_status pack_layout(struct host_layout *layout, const struct problem *problem,
                        const struct candidate *choice);

void describe_kernel(struct kernel_description *kernel, const struct problem *problem,
                     const struct candidate *choice, enum purpose purpose);

/* ---- Proposing candidates ---- */

static inline spmv_status decline(struct candidates *candidates, const char *reason) {
  candidates->refusal = reason;
  return SPMV_OK;
}

/* Declines, and returns true, if a layout with so many slots would be mostly padding. */
bool refuses_padding(struct candidates *candidates, const struct problem *problem, double slots);

/* Whether candidates for this instruction set should be proposed. */
bool is_worth_considering(const struct problem *problem, enum simd simd);

/* These are iterators. next_encoding sets the recipe's next encoding that the values allow, and
 * starts from a recipe that has none. next_variant does that for each instruction set that is worth
 * considering. Both return false when there are no more. */
bool next_encoding(const struct problem *problem, struct recipe *recipe);
bool next_variant(const struct problem *problem, struct recipe *recipe);

/* Each adds a candidate, unless the options rule it out. add_candidate takes it as it is.
 * add_for_cpu first predicts its time from its tally. add_packed also chooses whether it
 * prefetches; and how many streams it has, if `whole_units` says that its kernel always reads the
 * same number of slots at a time. */
void add_candidate(struct candidates *candidates, const struct problem *problem,
                   const struct candidate *candidate);
void add_for_cpu(struct candidates *candidates, const struct problem *problem,
                 struct candidate candidate);
void add_packed(struct candidates *candidates, const struct problem *problem,
                struct candidate candidate, bool whole_units);

#endif
