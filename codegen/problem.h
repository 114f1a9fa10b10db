/* A problem is everything that the choice of a kernel may depend on. It owns nothing: the matrix,
 * the options and the profile must outlive it. */
#ifndef SPMV_CODEGEN_PROBLEM_H
#define SPMV_CODEGEN_PROBLEM_H

#include "base/target.h"
#include "codegen/operations/operation.h"
#include "codegen/parameters.h"
#include "matrix/profile.h"
#include "matrix/triangle.h"

struct problem {
  const spmv_matrix *matrix; /* in general CSR */
  const struct options *options;
  enum operation_id operation;
  int64_t vectors;      /* how many the kernel takes at once, or 0 for any number */
  struct recipe wanted; /* what the options ask of this operation's recipe */
  struct target target;
  int threads;                   /* the most that may be used */
  const struct profile *profile; /* NULL until the matrix has been analysed */
  struct ledger *ledger;         /* where to enter what is refused for its cost, or NULL */
  struct buffer *spare_arena;    /* memory that the next layout may take, or NULL */
  struct device *device;         /* the GPU, if a plan for one is being made */
  const spmv_matrix *unordered;  /* what `matrix` was reordered from, for placing it on a GPU */

  /* This is for a triangular solve, whose `matrix` is the triangle's strict part. */
  const struct triangle *triangle;
};

static inline bool is_complex(const struct problem *problem) {
  return problem->matrix->flags & SPMV_COMPLEX;
}

static inline enum simd simd_of(const struct recipe *recipe) {
  return (enum simd)recipe_get(recipe, &simd_parameter);
}

#endif
