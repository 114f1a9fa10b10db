#include "bindings/petsc/block.h"

#include <petsc/private/petscimpl.h> /* only for PetscObjectStateGet */

/* A matrix that nobody asked to plan is expected to have as many more products as it has had. The
 * library is told that number, and spends only what it would repay. That is first tried after about
 * the fewest that ever repay packing, since preconditioners make many matrices that are used only
 * once or twice. It is tried again each time the count doubles, until the matrix is packed. After
 * that, a much larger count may justify more, such as reordering. */
enum { FIRST_TRY = 20, REPLAN_FACTOR = 8, LAST_TRY = 10000 };

/* Updating a plan's values takes about as long as the plan saves in this many products. */
enum { PRODUCTS_FOR_UPDATE = 6 };

static void explain(const struct block *block, bool transpose, const char *reason) {
  note_left_alone(block->options, "%s %" PetscInt_FMT " x %" PetscInt_FMT " matrix to PETSc: %s",
                  transpose ? "the transpose of a" : "a", block->rows, block->cols, reason);
}

void block_explain(const struct block *block) {
  for (int i = 0; i < 2; i++)
    if (block->unasked && block->side[i].products > 0 && block->side[i].products <= FIRST_TRY)
      explain(block, i, "it had too few products to repay planning");
}

PetscErrorCode block_forget(struct block *block) {
  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) {
    spmv_plan_free(block->side[i].plan);
    block->side[i] = (struct side){0};
  }
  block_mark_changed(block);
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
static bool is_mostly_empty(const PetscInt *offsets, PetscInt rows) {
  double filled = 0;
  for (PetscInt i = 0; i < rows; i++)
    filled += offsets[i + 1] > offsets[i];
  return (double)offsets[rows] + 4 * filled < 2.5 * (double)rows;
}

/* Marks the plans as stale if only the values have changed. Otherwise it drops them, and copies the
 * new pattern. */
static PetscErrorCode compare_patterns(struct block *block, Mat A) {
  PetscInt rows = 0, cols = 0;
  const PetscInt *offsets = NULL, *columns = NULL;
  PetscBool given = PETSC_FALSE, same = PETSC_FALSE;
  bool callers = false;
  PetscFunctionBeginUser;
  PetscCall(uses_callers_arrays(A, &callers));
  PetscCall(MatGetLocalSize(A, NULL, &cols));
  PetscCall(MatGetRowIJ(A, 0, PETSC_FALSE, PETSC_FALSE, &rows, &offsets, &columns, &given));
  PetscCheck(given, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "spmv-jit: PETSc did not give the matrix's rows");
  const PetscInt entries = offsets[rows];
  if (block->offsets && rows == block->rows && cols == block->cols &&
      callers == block->on_callers_arrays)
    PetscCall(PetscArraycmp(offsets, block->offsets, rows + 1, &same));
  if (same && entries)
    PetscCall(PetscArraycmp(columns, block->columns, entries, &same));
  if (same) {
    block->side[0].stale = block->side[1].stale = true;
  } else {
    const bool is_first = !block->offsets; /* If so, the products counted so far still count. */
    const struct side counted[2] = {block->side[0], block->side[1]};
    PetscCall(block_forget(block));
    for (int i = 0; is_first && i < 2; i++)
      block->side[i].products = counted[i].products;
    PetscCall(PetscMalloc2(rows + 1, &block->offsets, entries, &block->columns));
    PetscCall(PetscArraycpy(block->offsets, offsets, rows + 1));
    PetscCall(PetscArraycpy(block->columns, columns, entries));
    block->rows = rows;
    block->cols = cols;
    block->on_callers_arrays = callers;
    if ((block->mostly_empty = is_mostly_empty(offsets, rows)))
      explain(block, false, "most of its rows are empty");
  }
  PetscCall(MatRestoreRowIJ(A, 0, PETSC_FALSE, PETSC_FALSE, &rows, &offsets, &columns, &given));
  PetscFunctionReturn(0);
}

static spmv_plan *compile(const struct block *block, const PetscScalar *values, bool transpose,
                          bool in_place) {
  char options[OPTIONS_BYTES + 128], calls[32] = "";
  if (block->unasked)
    snprintf(calls, sizeof calls, "calls=%lld", (long long)block->side[transpose].products);
  snprintf(options, sizeof options, "threads=1 %s %s %s %s op=%s", calls,
           block->values_change ? "values=changing" : "", in_place ? "memory=in-place" : "",
           block->options, transpose ? "transpose" : "none");
  spmv_matrix *matrix = spmv_matrix_csr(block->rows, block->cols, block->offsets, block->columns,
                                        values, matrix_flags);
  spmv_plan *plan = matrix ? spmv_jit_compile_with(matrix, options) : NULL;
  spmv_matrix_free(matrix);
  return plan;
}

/* Gives the side a plan or marks it as declined, and returns false after an error. A plan for the
 * caller's own arrays works in place, so that every product reads the values as they are then. */
static bool make_plan(struct block *block, const PetscScalar *values, bool transpose) {
  struct side *side = &block->side[transpose];
  side->plan = compile(block, values, transpose, block->on_callers_arrays);
  if (side->plan)
    return true;
  if (transpose && spmv_last_status() == SPMV_ERROR_UNSUPPORTED) {
    side->declined = true; /* No plan multiplies by the transpose in place. */
  } else if (block->on_callers_arrays) {
    /* Options that are valid by themselves, but need a copy of the values, are no error. */
    spmv_plan *copying = compile(block, values, transpose, false);
    side->declined = copying != NULL;
    spmv_plan_free(copying);
  }
  return side->declined;
}

static bool is_idle(const spmv_plan *plan) {
  return strcmp(spmv_plan_info(plan, "origin"), "built-in") == 0 &&
         strcmp(spmv_plan_info(plan, "tuning"), "done") == 0 &&
         strcmp(spmv_plan_info(plan, "threads"), "1") == 0;
}

/* Whether planning again, with more products to pay for it, could find nothing better. */
static bool is_settled(const spmv_plan *plan) {
  return strstr(spmv_plan_info(plan, "reason"), "reordered") ||
         strcmp(spmv_plan_info(plan, "strategy"), "stencil") == 0 ||
         strcmp(spmv_plan_info(plan, "origin"), "prebuilt") != 0;
}

/* Values are taken to be fixed, and so may be compressed, until the first time that they change. */
static PetscErrorCode refresh(struct block *block, Mat A, bool transpose) {
  struct side *side = &block->side[transpose];
  const PetscScalar *values = NULL;
  PetscFunctionBeginUser;
  if (side->plan && !block->values_change) {
    block->values_change = true;
    for (int i = 0; i < 2; i++) {
      spmv_plan_free(block->side[i].plan);
      block->side[i].plan = NULL;
    }
  }
  const bool is_new = !side->plan;
  PetscCall(MatSeqAIJGetArrayRead(A, &values));
  const bool refreshed = side->plan ? spmv_update_values(side->plan, values) == SPMV_OK
                                    : make_plan(block, values, transpose);
  PetscCall(MatSeqAIJRestoreArrayRead(A, &values));
  REQUIRE(refreshed);
  side->stale = false;
  side->idle = side->plan && is_idle(side->plan);
  if (side->declined)
    explain(block, transpose, "its values are the caller's, and could change unseen");
  if (is_new && side->idle)
    explain(block, transpose, spmv_plan_info(side->plan, "reason"));
  if (is_new && side->plan)
    side->next_try = side->idle               ? 2 * side->products
                     : is_settled(side->plan) ? INT64_MAX
                                              : REPLAN_FACTOR * side->products;
  PetscFunctionReturn(0);
}

/* Compares the matrix with what the block knows of it, if it may have changed. */
static PetscErrorCode follow_changes(struct block *block, Mat A) {
  bool changed = false;
  PetscFunctionBeginUser;
  if (block->unchecked)
    PetscCall(compare_patterns(block, A));
  /* compare_patterns may have reset the recorded state. */
  PetscCall(block_note_state(block, A, &changed));
  block->unchecked = false;
  PetscFunctionReturn(0);
}

/* Whether the products so far justify looking at the matrix. */
static bool is_due(const struct block *block, const struct side *side) {
  if (!block->unasked)
    return true;
  if (side->products <= FIRST_TRY || (side->idle && side->products < side->next_try))
    return false;
  return !block->unchecked || side->last_span >= PRODUCTS_FOR_UPDATE ||
         side->products - side->changed_at >= PRODUCTS_FOR_UPDATE;
}

static bool could_do_better(const struct block *block, const struct side *side) {
  return block->unasked && side->plan && side->products >= side->next_try &&
         (side->idle || side->products < LAST_TRY);
}

PetscErrorCode block_plan(struct block *block, Mat A, bool transpose, spmv_plan **plan) {
  struct side *side = &block->side[transpose];
  bool changed = false;
  PetscFunctionBeginUser;
  *plan = NULL;
  PetscCall(block_note_state(block, A, &changed));
  for (struct side *each = block->side; changed && each < block->side + 2; each++) {
    each->last_span = each->products - each->changed_at;
    each->changed_at = each->products;
  }
  block->unchecked |= changed;
  if (!block->offsets)
    PetscCall(MatGetLocalSize(A, &block->rows, &block->cols));
  side->products++;
  if (!is_due(block, side))
    PetscFunctionReturn(0);
  PetscCall(follow_changes(block, A));
  if (side->declined || block->mostly_empty || !is_due(block, side))
    PetscFunctionReturn(0);
  if (could_do_better(block, side)) {
    spmv_plan_free(side->plan);
    side->plan = NULL;
  }
  if (!side->plan || side->stale)
    PetscCall(refresh(block, A, transpose));
  *plan = side->idle ? NULL : side->plan;
  PetscFunctionReturn(0);
}

PetscErrorCode block_multiply(const struct block *block, spmv_plan *plan, Vec x, Vec y, Vec z) {
  PetscFunctionBeginUser;
  PetscCall(apply_plan(plan, x, y, z));
  PetscCall(PetscLogFlops(2.0 * (double)block->offsets[block->rows]));
  PetscFunctionReturn(0);
}
