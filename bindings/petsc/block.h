/* The plans for one sequential AIJ matrix, and the checks that keep them current. A block belongs
 * to its matrix, which holds it in a PetscContainer. The block owns its plans and its pattern. */
#ifndef SPMV_PETSC_BLOCK_H
#define SPMV_PETSC_BLOCK_H

#include "spmv_jit_petsc.h"

#include <stdbool.h>

enum { OPTIONS_BYTES = 512 };

/* What is kept for products with the matrix, or for those with its transpose. */
struct side {
  spmv_plan *plan;
  bool stale;        /* The plan has older values than the matrix. */
  bool idle;         /* The plan has only the built-in kernel, which PETSc's own loop can match. */
  bool declined;     /* No plan could be kept current, so PETSc does these products. */
  PetscInt products; /* How many products PETSc has done since the pattern last changed. */
};

struct block {
  char options[OPTIONS_BYTES];
  PetscInt patience; /* How many products to leave to PETSc before planning. */

  /* The matrix and its object state when the two were last compared. A state means nothing without
   * its matrix, since MatHeaderReplace moves a block from one matrix to another. */
  Mat matrix;
  PetscObjectState state;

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

/* Frees the plans and the pattern. */
PetscErrorCode block_forget(struct block *block);

#endif
