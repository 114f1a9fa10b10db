/* Deciding whether to specialise and for what, and getting the kernel; or falling back. */
#ifndef SPMV_RUNTIME_PLAN_PLANNER_H
#define SPMV_RUNTIME_PLAN_PLANNER_H

#include "runtime/plan/decision.h"
#include "runtime/plan/search.h"

/* Fills a zeroed decision, which the caller frees either way. `unfinished` is set if an online
 * tuner should take it from there. */
spmv_status decide(struct decision *decision, const struct problem *problem, bool *unfinished);

/* ---- The planner's judgements, for those who take its steps at their own pace ---- */

/* A GPU has no built-in kernel. */
static inline bool may_fall_back(const struct options *options) {
  return options->jit != JIT_REQUIRED && !on_gpu(options);
}

/* Whether the options rule the built-in kernel out, for as long as anything else can be had. */
bool must_specialise(const struct options *options);

/* Before the matrix is analysed, and after. If not, each writes why. */
enum { REASON_BYTES = 96 };
bool worth_analysing(const struct problem *problem, char why_not[REASON_BYTES]);
bool worth_specialising(const struct analysis *analysis, char why_not[REASON_BYTES]);

/* What to compile first. Returns why, and says whether a search should follow. */
const char *first_choice(const struct analysis *analysis, struct search *search,
                         struct candidate *choice, bool *searches);

/* Why search_start gives what it does. */
const char *why_first(const struct options *options);
const char *why_measured(const struct search *search);

/* For jit=cached: a cache that was warmed elsewhere holds that machine's choice, which may not be
 * this one's. If there is none, the last error stays as it was. */
struct product *find_warmed(const struct analysis *analysis, struct provenance *provenance);

#endif
