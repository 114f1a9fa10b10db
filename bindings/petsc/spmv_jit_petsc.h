/* spmv-jit inside PETSc. The matrix stays a MATSEQAIJ or MATMPIAIJ, so preconditioners see no
 * difference; only MatMult, MatMultAdd and their transposes change.
 *
 * A program need not call this at all: -dll_append /path/to/libspmv_jit_petsc.so does the same for
 * every AIJ matrix, once it has been multiplied by often enough to be worth it. */
#ifndef SPMV_JIT_PETSC_H
#define SPMV_JIT_PETSC_H

#include <petscmat.h>
#include <spmv_jit.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* For every rank that shares the matrix; it sends no message. The matrix needs its type, but not
 * yet its entries: it is planned at its first product, and changes are picked up as PETSc records
 * them. `options` may be NULL. They follow "threads=1", and -spmv_jit_options follows them. */
PetscErrorCode spmv_petsc_use(Mat A, const char *options);

/* The plan behind MatMult for this rank's diagonal block, or NULL before the first product. It is
 * for spmv_plan_info, and lasts until the next product. */
PetscErrorCode spmv_petsc_plan(Mat A, const spmv_plan **plan);

/* What PETSc calls for -dll_append. */
PetscErrorCode PetscDLLibraryRegister_spmv_jit_petsc(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
