/* What the products and the preconditioner share: PETSc's types, vectors and errors, for a plan. */
#ifndef SPMV_PETSC_PLANS_H
#define SPMV_PETSC_PLANS_H

#include "spmv_jit_petsc.h"

#include <stdbool.h>

#if defined(PETSC_USE_REAL___FLOAT128) || defined(PETSC_USE_REAL___FP16)
#error "spmv-jit multiplies in single or double precision"
#endif

enum { OPTIONS_BYTES = 512 };

/* The arrays of a sequential AIJ matrix. */
struct arrays {
  PetscInt rows, cols;
  const PetscInt *offsets, *columns;
  const PetscScalar *values;
};

PetscErrorCode arrays_borrow(Mat A, struct arrays *arrays);
PetscErrorCode arrays_return(Mat A, struct arrays *arrays);

/* `flags` is 0 or SPMV_COPY. Returns NULL on failure. */
spmv_matrix *matrix_on(const struct arrays *arrays, unsigned flags);

#define REQUIRE(success)                                                                           \
  PetscCheck(success, PETSC_COMM_SELF, PETSC_ERR_LIB, "spmv-jit: %s", spmv_last_error())

/* z = the plan times x, plus y unless that is NULL. */
PetscErrorCode apply_plan(spmv_plan *plan, Vec x, Vec y, Vec z);

/* Whether these options, or the environment's, say log=on. */
bool wants_log(const char *options);

/* Under log=on, writes a line that begins "spmv-jit: leaving". */
void note_left_alone(const char *options, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
