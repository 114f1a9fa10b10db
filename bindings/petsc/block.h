/* The plans for one sequential AIJ matrix, and the checks that keep them current. A block belongs
 * to its matrix, which holds it in a PetscContainer. The block owns its plans and its pattern. */
#ifndef SPMV_PETSC_BLOCK_H
#define SPMV_PETSC_BLOCK_H

#include "bindings/petsc/plans.h"

struct block {
  char options[OPTIONS_BYTES];
  bool unasked;  /* Nobody called spmv_petsc_use, so its plans have calls=adaptive. */
  bool is_level; /* of multigrid. Its plans are packed at once, unless they work in place. */

  /* The matrix and its object state when they were last looked at. A state means nothing without
   * its matrix, since MatHeaderReplace moves a block from one matrix to another. */
  Mat matrix;
  PetscObjectState state;
  int unchecked_products; /* since its last change, if the plans have not yet followed that */

  bool on_callers_arrays; /* The caller may write to the values without PETSc's knowledge. */

  /* The pattern is copied, because PETSc may free or rewrite its own at any time. The values are
   * borrowed again after each change. */
  PetscInt rows, cols, *offsets, *columns;

  /* Each is for the matrix, and then for its transpose. PETSc does the products that are declined.
   */
  spmv_plan *plan[2];
  bool declined[2];
};

/* Sets `changed` if A may have changed since the last call, and records its present state. */
PetscErrorCode block_note_state(struct block *block, Mat A, bool *changed);

/* Makes the next block_note_state report a change. */
static inline void block_mark_changed(struct block *block) { block->matrix = NULL; }

/* Sets `plan` to one that is current, or to NULL if PETSc should do this product. */
PetscErrorCode block_plan(struct block *block, Mat A, bool transpose, spmv_plan **plan);

/* A cycle multiplies by each level several times, so even one solve repays packing that at once. */
void block_mark_level(struct block *block);

/* z = op(A) x, plus y unless that is NULL. */
PetscErrorCode block_multiply(const struct block *block, spmv_plan *plan, Vec x, Vec y, Vec z);

/* Under log=on, says why a block that has had products never got a plan. */
void block_explain(const struct block *block);

/* Frees the plans and the pattern. */
PetscErrorCode block_forget(struct block *block);

#endif
