#include "bindings/petsc/plans.h"

static const unsigned matrix_flags =
    (sizeof(PetscReal) == 4 ? SPMV_FLOAT : 0) | (PetscDefined(USE_COMPLEX) ? SPMV_COMPLEX : 0) |
    (sizeof(PetscInt) == 8 ? SPMV_OFFSETS_64 | SPMV_INDICES_64 : 0);

PetscErrorCode arrays_borrow(Mat A, struct arrays *arrays) {
  PetscBool given = PETSC_FALSE;
  PetscFunctionBeginUser;
  PetscCall(MatGetLocalSize(A, NULL, &arrays->cols));
  PetscCall(MatGetRowIJ(A, 0, PETSC_FALSE, PETSC_FALSE, &arrays->rows, &arrays->offsets,
                        &arrays->columns, &given));
  PetscCheck(given, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "spmv-jit: PETSc did not give the matrix's rows");
  PetscCall(MatSeqAIJGetArrayRead(A, &arrays->values));
  PetscFunctionReturn(0);
}

PetscErrorCode arrays_return(Mat A, struct arrays *arrays) {
  PetscBool given = PETSC_FALSE;
  PetscFunctionBeginUser;
  PetscCall(MatSeqAIJRestoreArrayRead(A, &arrays->values));
  PetscCall(MatRestoreRowIJ(A, 0, PETSC_FALSE, PETSC_FALSE, &arrays->rows, &arrays->offsets,
                            &arrays->columns, &given));
  PetscFunctionReturn(0);
}

spmv_matrix *matrix_on(const struct arrays *arrays, unsigned flags) {
  return spmv_matrix_csr(arrays->rows, arrays->cols, arrays->offsets, arrays->columns,
                         arrays->values, matrix_flags | flags);
}

static spmv_status apply(spmv_plan *plan, const PetscScalar *x, PetscScalar beta, PetscScalar *y) {
#if defined(PETSC_USE_COMPLEX)
  return (sizeof(PetscReal) == 4 ? spmv_apply_c : spmv_apply_z)(plan, &(PetscScalar){1}, x, &beta,
                                                                y);
#elif defined(PETSC_USE_REAL_SINGLE)
  return spmv_apply_s(plan, 1, x, beta, y);
#else
  return spmv_apply(plan, 1, x, beta, y);
#endif
}

PetscErrorCode apply_plan(spmv_plan *plan, Vec x, Vec y, Vec z) {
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
  PetscFunctionReturn(0);
}

/* As with any option, the last word wins. */
bool wants_log(const char *options) {
  const char *texts[] = {getenv("SPMV_JIT_OPTIONS"), options};
  bool wants = false;
  for (int i = 0; i < 2; i++)
    for (const char *at = texts[i]; at && (at = strstr(at, "log=")); at++)
      wants = strncmp(at, "log=on", strlen("log=on")) == 0;
  return wants;
}

void note_left_alone(const char *options, const char *format, ...) {
  char text[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  if (wants_log(options))
    fprintf(stderr, "spmv-jit: leaving %s\n", text);
}
