/* The first half of planning, which needs no compiler and can be done for another machine: a
 * matrix and options become a problem, a profile and a ranking. */
#ifndef SPMV_RUNTIME_PLAN_ANALYSIS_H
#define SPMV_RUNTIME_PLAN_ANALYSIS_H

#include "runtime/plan/ranking.h"

/* It points into itself, so it must not be moved. */
struct analysis {
  struct problem problem;
  struct profile profile;
  struct ranking ranking;
};

/* The processor in this machine that the options ask for. */
spmv_status find_own_target(const struct options *options, struct target *target);

/* `csr` and `options` must outlive the problem. */
spmv_status pose_problem(struct problem *problem, const spmv_matrix *csr,
                         const struct options *options);

/* Looks at the values only if a layout could compress them. */
spmv_status profile_problem(struct profile *profile, const struct problem *problem);

/* Analyses and ranks. NULL on failure. */
struct analysis *analyse_problem(const struct problem *problem);
void analysis_free(struct analysis *analysis);

/* Finds the candidate for a recipe, if the problem allows it. */
spmv_status find_candidate(const struct analysis *analysis, const struct recipe *recipe,
                           struct candidate *candidate);

#endif
