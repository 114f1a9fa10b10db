/* The plans for one sequential AIJ matrix, kept in step with it. */
#ifndef SPMV_PETSC_BLOCK_H
#define SPMV_PETSC_BLOCK_H

#include "spmv_jit_petsc.h"

enum { OPTIONS_BYTES = 512 };

struct side {
  spmv_plan *plan;
  PetscBool stale;   /* it has older values than the matrix */
  PetscBool idle;    /* it has only the built-in kernel, which PETSc's own loop can match */
  PetscInt products; /* since the pattern last changed */
};

struct block {
  char options[OPTIONS_BYTES];
  PetscInt patience; /* products to leave to PETSc before planning */

  PetscObjectState state; /* of the matrix, when it was last compared with what is here */
  PetscBool values_change;

  /* The pattern is copied: PETSc may free or rewrite its own at any time, and does not always say
   * that it has. The values are borrowed afresh after each change. */
  PetscInt rows, cols, *offsets, *columns;
  struct side side[2]; /* for the matrix, and for its transpose */
};

/* Sets `plan` to one that is up to date, or to NULL if PETSc should do this product. */
PetscErrorCode block_plan(struct block *block, Mat A, PetscBool transpose, spmv_plan **plan);

/* z = op(A) x, plus y unless that is NULL. */
PetscErrorCode block_multiply(const struct block *block, spmv_plan *plan, Vec x, Vec y, Vec z);

/* Frees the plans and the pattern. */
PetscErrorCode block_forget(struct block *block);

#endif
