#include "bindings/petsc/block.h"

#include <petsc/private/petscimpl.h> /* only for PetscObjectStateGet */

/* Looking at a matrix takes about as long as a product, and preconditioners make many that are used
 * only once or twice. So one that nobody asked to plan is looked at only when it has had this many
 * products with no change. */
enum { PRODUCTS_FOR_LOOK = 4 };

static void explain(const struct block *block, bool transpose, const char *reason) {
  note_left_alone(block->options, "%s %" PetscInt_FMT " x %" PetscInt_FMT " matrix to PETSc: %s",
                  transpose ? "the transpose of a" : "a", block->rows, block->cols, reason);
}

void block_explain(const struct block *block) {
  if (block->unchecked_products && !block->offsets)
    explain(block, false, "it had too few products to repay planning");
}

PetscErrorCode block_forget(struct block *block) {
  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) {
    spmv_plan_free(block->plan[i]);
    block->plan[i] = NULL;
    block->declined[i] = false;
  }
  PetscCall(PetscFree2(block->offsets, block->columns));
  PetscFunctionReturn(0);
}

PetscErrorCode block_note_state(struct block *block, Mat A, bool *changed) {
  PetscObjectState state = 0;
  PetscFunctionBeginUser;
  PetscCall(PetscObjectStateGet((PetscObject)A, &state));
  *changed = A != block->matrix || state != block->state;
  block->matrix = A;
  block->state = state;
  PetscFunctionReturn(0);
}

/* PETSc has no call that says who owns the arrays. But it counts the entries that it allocates, and
 * after MatCreateSeqAIJWithArrays that count is 0. A few matrices that PETSc builds for itself look
 * the same, which costs them only some speed. */
static PetscErrorCode uses_callers_arrays(Mat A, bool *callers) {
  MatInfo info;
  PetscFunctionBeginUser;
  PetscCall(MatGetInfo(A, MAT_LOCAL, &info));
  *callers = info.nz_allocated < info.nz_used;
  PetscFunctionReturn(0);
}

/* The block that couples a rank to the others often has mostly empty rows. A plan would gain less
 * on its entries than it lost on visiting every row. */
static bool is_mostly_empty(const struct arrays *of) {
  double filled = 0;
  for (PetscInt i = 0; i < of->rows; i++)
    filled += of->offsets[i + 1] > of->offsets[i];
  return (double)of->offsets[of->rows] + 4 * filled < 2.5 * (double)of->rows;
}

/* Returns false if there is no plan, or if one refuses the matrix, as it does another pattern. */
static bool update_plans(struct block *block, const struct arrays *now) {
  spmv_matrix *matrix = block->plan[0] || block->plan[1] ? matrix_on(now, 0) : NULL;
  bool updated = matrix != NULL;
  for (int i = 0; i < 2; i++)
    updated = updated && (!block->plan[i] || spmv_update_matrix(block->plan[i], matrix) == SPMV_OK);
  spmv_matrix_free(matrix);
  return updated;
}

static PetscErrorCode take_pattern(struct block *block, const struct arrays *now) {
  const PetscInt entries = now->offsets[now->rows];
  PetscFunctionBeginUser;
  PetscCall(block_forget(block));
  if (is_mostly_empty(now)) {
    block->declined[0] = block->declined[1] = true;
    explain(block, false, "most of its rows are empty");
    PetscFunctionReturn(0);
  }
  PetscCall(PetscMalloc2(now->rows + 1, &block->offsets, entries, &block->columns));
  PetscCall(PetscArraycpy(block->offsets, now->offsets, now->rows + 1));
  PetscCall(PetscArraycpy(block->columns, now->columns, entries));
  PetscFunctionReturn(0);
}

/* Gives the plans the matrix's present values, or else starts again with its pattern. */
static PetscErrorCode follow_changes(struct block *block, Mat A) {
  struct arrays now;
  bool callers = false;
  PetscFunctionBeginUser;
  PetscCall(uses_callers_arrays(A, &callers));
  PetscCall(arrays_borrow(A, &now));
  if (callers != block->on_callers_arrays || !update_plans(block, &now))
    PetscCall(take_pattern(block, &now));
  PetscCall(arrays_return(A, &now));
  block->on_callers_arrays = callers;
  block->unchecked_products = 0;
  PetscFunctionReturn(0);
}

static spmv_plan *compile(const struct block *block, const PetscScalar *values, bool transpose,
                          bool in_place) {
  char options[OPTIONS_BYTES + 128];
  snprintf(options, sizeof options, "threads=1 %s %s %s op=%s",
           block->unasked && (in_place || !block->is_level) ? "calls=adaptive" : "",
           in_place ? "memory=in-place" : "", block->options, transpose ? "transpose" : "none");
  spmv_matrix *matrix = matrix_on(
      &(struct arrays){block->rows, block->cols, block->offsets, block->columns, values}, 0);
  spmv_plan *plan = matrix ? spmv_jit_compile_with(matrix, options) : NULL;
  spmv_matrix_free(matrix);
  return plan;
}

/* A plan for the caller's own arrays works in place, so that every product reads the values as they
 * are then. Options that are valid by themselves, but need a copy of the values, are no error. */
static PetscErrorCode make_plan(struct block *block, Mat A, bool transpose) {
  const PetscScalar *values = NULL;
  PetscFunctionBeginUser;
  PetscCall(MatSeqAIJGetArrayRead(A, &values));
  block->plan[transpose] = compile(block, values, transpose, block->on_callers_arrays);
  if (!block->plan[transpose] && block->on_callers_arrays) {
    spmv_plan *copying = compile(block, values, transpose, false);
    block->declined[transpose] = copying != NULL;
    spmv_plan_free(copying);
  }
  PetscCall(MatSeqAIJRestoreArrayRead(A, &values));
  REQUIRE(block->plan[transpose] || block->declined[transpose]);
  if (block->declined[transpose])
    explain(block, transpose, "its values are the caller's, and could change unseen");
  PetscFunctionReturn(0);
}

PetscErrorCode block_plan(struct block *block, Mat A, bool transpose, spmv_plan **plan) {
  bool changed = false;
  PetscFunctionBeginUser;
  *plan = NULL;
  PetscCall(block_note_state(block, A, &changed));
  if (changed || block->unchecked_products) {
    block->unchecked_products = changed ? 1 : block->unchecked_products + 1;
    PetscCall(MatGetLocalSize(A, &block->rows, &block->cols));
    if (block->unasked && block->unchecked_products < PRODUCTS_FOR_LOOK)
      PetscFunctionReturn(0);
    PetscCall(follow_changes(block, A));
    PetscCall(block_note_state(block, A, &changed));
  }
  if (!block->plan[transpose] && !block->declined[transpose])
    PetscCall(make_plan(block, A, transpose));
  *plan = block->plan[transpose];
  PetscFunctionReturn(0);
}

void block_mark_level(struct block *block) {
  if (block->unasked && !block->is_level) {
    spmv_plan_free(block->plan[0]);
    block->plan[0] = NULL;
  }
  block->is_level = true;
}

PetscErrorCode block_multiply(const struct block *block, spmv_plan *plan, Vec x, Vec y, Vec z) {
  PetscFunctionBeginUser;
  PetscCall(apply_plan(plan, x, y, z));
  PetscCall(PetscLogFlops(2.0 * (double)block->offsets[block->rows]));
  PetscFunctionReturn(0);
}
