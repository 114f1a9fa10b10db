#include "bindings/petsc/block.h"

#include <petsc/private/petscimpl.h> /* only for PetscObjectStateGet */

#if defined(PETSC_USE_REAL___FLOAT128) || defined(PETSC_USE_REAL___FP16)
#error "spmv-jit multiplies in single or double precision"
#endif

static const unsigned flags = (sizeof(PetscReal) == 4 ? SPMV_FLOAT : 0) |
                              (PetscDefined(USE_COMPLEX) ? SPMV_COMPLEX : 0) |
                              (sizeof(PetscInt) == 8 ? SPMV_OFFSETS_64 | SPMV_INDICES_64 : 0);

/* A block with less than one entry for every SPARSEST rows is left to PETSc, which skips empty
 * rows. The block that couples a rank to the others is often that sparse. */
enum { SPARSEST = 4 };

#define REQUIRE(success)                                                                           \
  PetscCheck(success, PETSC_COMM_SELF, PETSC_ERR_LIB, "spmv-jit: %s", spmv_last_error())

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
  }
  PetscCall(MatRestoreRowIJ(A, 0, PETSC_FALSE, PETSC_FALSE, &rows, &offsets, &columns, &given));
  PetscFunctionReturn(0);
}

static spmv_plan *compile(const struct block *block, const PetscScalar *values, bool transpose,
                          bool in_place) {
  char options[OPTIONS_BYTES + 64];
  snprintf(options, sizeof options, "threads=1 %s %s %s op=%s",
           block->values_change ? "values=changing" : "", in_place ? "memory=in-place" : "",
           block->options, transpose ? "transpose" : "none");
  spmv_matrix *matrix =
      spmv_matrix_csr(block->rows, block->cols, block->offsets, block->columns, values, flags);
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
  PetscCall(MatSeqAIJGetArrayRead(A, &values));
  const bool refreshed = side->plan ? spmv_update_values(side->plan, values) == SPMV_OK
                                    : make_plan(block, values, transpose);
  PetscCall(MatSeqAIJRestoreArrayRead(A, &values));
  REQUIRE(refreshed);
  side->stale = false;
  side->idle = side->plan && is_idle(side->plan);
  PetscFunctionReturn(0);
}

PetscErrorCode block_plan(struct block *block, Mat A, bool transpose, spmv_plan **plan) {
  struct side *side = &block->side[transpose];
  bool changed = false;
  PetscFunctionBeginUser;
  *plan = NULL;
  if (side->products >= block->patience)
    PetscCall(block_note_state(block, A, &changed));
  if (changed) {
    block_mark_changed(block); /* If the comparison fails, the next product repeats it. */
    PetscCall(compare_patterns(block, A));
    PetscCall(block_note_state(block, A, &changed));
  }
  if (side->products < block->patience) {
    side->products++;
    PetscFunctionReturn(0);
  }
  if (side->declined || block->offsets[block->rows] < block->rows / SPARSEST)
    PetscFunctionReturn(0);
  if (!side->plan || side->stale)
    PetscCall(refresh(block, A, transpose));
  *plan = side->idle ? NULL : side->plan;
  PetscFunctionReturn(0);
}

static spmv_status apply(spmv_plan *plan, const PetscScalar *x, PetscScalar beta, PetscScalar *y) {
#if defined(PETSC_USE_COMPLEX)
  return (flags & SPMV_FLOAT ? spmv_apply_c : spmv_apply_z)(plan, &(PetscScalar){1}, x, &beta, y);
#elif defined(PETSC_USE_REAL_SINGLE)
  return spmv_apply_s(plan, 1, x, beta, y);
#else
  return spmv_apply(plan, 1, x, beta, y);
#endif
}

PetscErrorCode block_multiply(const struct block *block, spmv_plan *plan, Vec x, Vec y, Vec z) {
  const PetscScalar *in = NULL;
  PetscScalar *out = NULL;
  PetscFunctionBeginUser;
  if (y && y != z)
    PetscCall(VecCopy(y, z));
  PetscCall(VecGetArrayRead(x, &in));
  PetscCall(y ? VecGetArray(z, &out) : VecGetArrayWrite(z, &out));
  const spmv_status status = apply(plan, in, y ? 1 : 0, out);
  PetscCall(y ? VecRestoreArray(z, &out) : VecRestoreArrayWrite(z, &out));
  PetscCall(VecRestoreArrayRead(x, &in));
  REQUIRE(status == SPMV_OK);
  PetscCall(PetscLogFlops(2.0 * (double)block->offsets[block->rows]));
  PetscFunctionReturn(0);
}
