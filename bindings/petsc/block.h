/* The plans for one sequential AIJ matrix, and the checks that keep them current. A block belongs
 * to its matrix, which holds it in a PetscContainer. The block owns its plans and its pattern. */
#ifndef SPMV_PETSC_BLOCK_H
#define SPMV_PETSC_BLOCK_H

#include "bindings/petsc/plans.h"

/* What is kept for products with the matrix, or for those with its transpose. */
struct side {
  spmv_plan *plan;
  bool stale;    /* The plan has older values than the matrix. */
  bool idle;     /* The plan has only the built-in kernel, which PETSc's own loop can match. */
  bool declined; /* No plan could be kept current, so PETSc does these products. */

  /* These count products since the pattern last changed. */
  PetscInt64 products;
  PetscInt64 next_try;   /* when to plan, or to plan again with more products to pay for it */
  PetscInt64 changed_at; /* when the values last changed */
  PetscInt64 last_span;  /* how many there were between that change and the one before */
};

struct block {
  char options[OPTIONS_BYTES];
  bool unasked; /* It spends on set-up only what the products so far would have repaid. */

  /* The matrix and its object state when they were last looked at. A state means nothing without
   * its matrix, since MatHeaderReplace moves a block from one matrix to another. */
  Mat matrix;
  PetscObjectState state;
  bool unchecked; /* It may have changed since its pattern was compared. */

  bool mostly_empty;      /* PETSc skips its empty rows, and a plan would not. */
  bool values_change;     /* They have changed before, so plans are made for quick updates. */
  bool on_callers_arrays; /* The caller may write to the values without PETSc's knowledge. */

  /* The pattern is copied, because PETSc may free or rewrite its own at any time. The values are
   * borrowed again after each change. */
  PetscInt rows, cols, *offsets, *columns;
  struct side side[2]; /* For the matrix, and for its transpose. */
};

/* Sets `changed` if A may have changed since the last call, and records its present state. */
PetscErrorCode block_note_state(struct block *block, Mat A, bool *changed);

/* Makes the next block_note_state report a change. */
static inline void block_mark_changed(struct block *block) { block->matrix = NULL; }

/* Sets `plan` to one that is current, or to NULL if PETSc should do this product. */
PetscErrorCode block_plan(struct block *block, Mat A, bool transpose, spmv_plan **plan);

/* z = op(A) x, plus y unless that is NULL. */
PetscErrorCode block_multiply(const struct block *block, spmv_plan *plan, Vec x, Vec y, Vec z);

/* Under log=on, says why a block that has had products never got a plan. */
void block_explain(const struct block *block);

/* Frees the plans and the pattern. */
PetscErrorCode block_forget(struct block *block);

#endif
