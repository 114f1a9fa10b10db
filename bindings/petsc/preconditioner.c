/* -pc_type spmv_jit: one of the library's inverses, of this rank's diagonal block. */
#include "bindings/petsc/plans.h"

#include <petsc/private/pcimpl.h> /* for the table of operations */

/* It owns the matrix and the plans. The plan for the transpose is made when it is first needed. */
struct inverse {
  char options[2 * OPTIONS_BYTES + 64];
  spmv_matrix *matrix;
  spmv_plan *plan[2];
};

static PetscErrorCode reset(PC pc) {
  struct inverse *inverse = pc->data;
  spmv_plan_free(inverse->plan[0]);
  spmv_plan_free(inverse->plan[1]);
  spmv_matrix_free(inverse->matrix);
  *inverse = (struct inverse){0};
  return 0;
}

static PetscErrorCode destroy(PC pc) {
  PetscFunctionBeginUser;
  PetscCall(reset(pc));
  PetscCall(PetscFree(pc->data));
  PetscFunctionReturn(0);
}

static PetscErrorCode read_options(PC pc, struct inverse *inverse) {
  const PetscObject object = (PetscObject)pc;
  char kind[32] = "ilu0", own[OPTIONS_BYTES] = "", shared[OPTIONS_BYTES] = "";
  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(object->options, object->prefix, "-pc_spmv_jit_inverse", kind,
                                  sizeof kind, NULL));
  PetscCall(PetscOptionsGetString(object->options, object->prefix, "-pc_spmv_jit_options", own,
                                  sizeof own, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-spmv_jit_options", shared, sizeof shared, NULL));
  snprintf(inverse->options, sizeof inverse->options, "threads=1 %s inverse=%s %s",
           wants_log(shared) ? "log=on" : "", kind, own);
  PetscFunctionReturn(0);
}

/* Copies a sequential AIJ matrix, and gives its values to the plans that there are. */
static PetscErrorCode take_matrix(struct inverse *inverse, Mat A) {
  PetscInt rows = 0, cols = 0;
  const PetscInt *offsets = NULL, *columns = NULL;
  const PetscScalar *values = NULL;
  PetscBool given = PETSC_FALSE;
  PetscFunctionBeginUser;
  PetscCall(MatGetLocalSize(A, NULL, &cols));
  PetscCall(MatGetRowIJ(A, 0, PETSC_FALSE, PETSC_FALSE, &rows, &offsets, &columns, &given));
  PetscCheck(given, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "spmv-jit: PETSc did not give the matrix's rows");
  PetscCall(MatSeqAIJGetArrayRead(A, &values));
  spmv_matrix_free(inverse->matrix);
  inverse->matrix = spmv_matrix_csr(rows, cols, offsets, columns, values, matrix_flags | SPMV_COPY);
  bool taken = inverse->matrix;
  for (int i = 0; taken && i < 2; i++)
    taken = !inverse->plan[i] || spmv_update_values(inverse->plan[i], values) == SPMV_OK;
  PetscCall(MatSeqAIJRestoreArrayRead(A, &values));
  PetscCall(MatRestoreRowIJ(A, 0, PETSC_FALSE, PETSC_FALSE, &rows, &offsets, &columns, &given));
  REQUIRE(taken);
  PetscFunctionReturn(0);
}

static PetscErrorCode need_plan(struct inverse *inverse, bool transpose) {
  char options[sizeof inverse->options + 16];
  PetscFunctionBeginUser;
  if (inverse->plan[transpose])
    PetscFunctionReturn(0);
  snprintf(options, sizeof options, "%s op=%s", inverse->options, transpose ? "transpose" : "none");
  REQUIRE(inverse->plan[transpose] = spmv_jit_compile_with(inverse->matrix, options));
  PetscFunctionReturn(0);
}

/* A block of another type is converted, and its pattern is then not known to stay the same. */
static PetscErrorCode set_up(PC pc) {
  Mat block = NULL, converted = NULL;
  PetscBool is_aij = PETSC_FALSE;
  PetscFunctionBeginUser;
  PetscCall(MatGetDiagonalBlock(pc->pmat, &block));
  PetscCall(PetscObjectTypeCompare((PetscObject)block, MATSEQAIJ, &is_aij));
  if (!pc->setupcalled || pc->flag != SAME_NONZERO_PATTERN || !is_aij) {
    PetscCall(reset(pc));
    PetscCall(read_options(pc, pc->data));
  }
  if (!is_aij)
    PetscCall(MatConvert(block, MATSEQAIJ, MAT_INITIAL_MATRIX, &converted));
  PetscCall(take_matrix(pc->data, is_aij ? block : converted));
  PetscCall(MatDestroy(&converted));
  PetscCall(need_plan(pc->data, false));
  PetscFunctionReturn(0);
}

static PetscErrorCode apply_side(PC pc, bool transpose, Vec x, Vec y) {
  struct inverse *inverse = pc->data;
  PetscFunctionBeginUser;
  PetscCall(need_plan(inverse, transpose));
  PetscCall(apply_plan(inverse->plan[transpose], x, NULL, y));
  PetscFunctionReturn(0);
}

static PetscErrorCode apply(PC pc, Vec x, Vec y) { return apply_side(pc, false, x, y); }
static PetscErrorCode apply_transpose(PC pc, Vec x, Vec y) { return apply_side(pc, true, x, y); }

static PetscErrorCode view(PC pc, PetscViewer viewer) {
  const struct inverse *inverse = pc->data;
  PetscBool is_text = PETSC_FALSE;
  PetscFunctionBeginUser;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &is_text));
  if (is_text && inverse->plan[0])
    PetscCall(PetscViewerASCIIPrintf(viewer, "  options: %s\n  recipe: %s\n  reason: %s\n",
                                     inverse->options, spmv_plan_info(inverse->plan[0], "recipe"),
                                     spmv_plan_info(inverse->plan[0], "reason")));
  PetscFunctionReturn(0);
}

static PetscErrorCode create(PC pc) {
  struct inverse *inverse = NULL;
  PetscFunctionBeginUser;
  PetscCall(PetscNew(&inverse));
  pc->data = inverse;
  pc->ops->setup = set_up;
  pc->ops->apply = apply;
  pc->ops->applytranspose = apply_transpose;
  pc->ops->view = view;
  pc->ops->reset = reset;
  pc->ops->destroy = destroy;
  PetscFunctionReturn(0);
}

PetscErrorCode spmv_petsc_register_preconditioner(void) { return PCRegister("spmv_jit", create); }
