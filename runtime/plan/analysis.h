/* The first half of planning, which needs no compiler and can be done for another machine. A matrix
 * and options become a problem, its profile, and a ranking of the candidates. */
#ifndef SPMV_RUNTIME_PLAN_ANALYSIS_H
#define SPMV_RUNTIME_PLAN_ANALYSIS_H

#include "runtime/plan/ranking.h"

/* It owns its profiles, its ranking and any reordered matrix. The problems point into it, so it
 * must not be moved. */
struct analysis {
  struct problem given; /* for the first operation, with the caller's numbering */
  struct profile profile;

  /* This is the problem whose candidates are ranked. It is `given`, unless reordering pays. */
  struct problem problem;
  struct ranking ranking;
  struct buffer spare_arena; /* for the first layout that is packed */

  spmv_matrix *reordered; /* or NULL */
  struct profile reordered_profile;
};

/* Checks the options, and fills in the problem for the first operation, which is SpMV. `csr` and
 * `options` must outlive it. */
spmv_status pose_problem(struct problem *problem, const spmv_matrix *csr,
                         const struct options *options);

/* Refuses options that contradict each other or the matrix, or that are for another machine. */
spmv_status check_runs_here(const spmv_matrix *given, const struct options *options);

/* Returns the same problem for another operation. Its `vectors` is 0 if the options do not ask for
 * a kernel for that operation. */
struct problem problem_for(const struct problem *first, enum operation_id operation);

/* Measures the matrix into a profile, which the caller frees. The values are examined only if the
 * options would let a layout compress them. */
spmv_status profile_problem(struct profile *profile, const struct problem *problem);

/* Fails if the options say something of the problem's values that is not so. */
spmv_status check_assumptions(const struct problem *problem);

/* Measures the matrix, reorders it if that pays, and ranks the candidates. Returns an analysis for
 * the caller to free, or NULL on failure. */
struct analysis *analyse_problem(const struct problem *problem);
void analysis_free(struct analysis *analysis);

/* Puts a matrix in the place of the one that was analysed. Its values may differ only under
 * values=changing. */
void analysis_follow(struct analysis *analysis, const spmv_matrix *matrix);

/* Each finds the fastest candidate for a problem that has a profile. find_candidate considers only
 * those that match `recipe`. */
spmv_status best_candidate(const struct problem *problem, struct candidate *candidate);
spmv_status find_candidate(const struct problem *problem, const struct recipe *recipe,
                           struct candidate *candidate);

#endif
