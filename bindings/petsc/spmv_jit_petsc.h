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

/* Call this on every rank that shares the matrix; it sends no message. The matrix needs its type,
 * but not yet its entries. It is planned at its first product, and follows every later change that
 * is made through PETSc. `options` may be NULL. They override "threads=1", and -spmv_jit_options
 * overrides them. */
PetscErrorCode spmv_petsc_use(Mat A, const char *options);

/* The plan behind MatMult for this rank's diagonal block, or NULL if there is none. It is
 * for spmv_plan_info, and belongs to the matrix, which may free it at the next product. */
PetscErrorCode spmv_petsc_plan(Mat A, const spmv_plan **plan);

/* Makes -pc_type spmv_jit known, as -dll_append and spmv_petsc_use do too. It applies the inverse
 * that -pc_spmv_jit_inverse names, ilu0 by default, to each rank's diagonal block. Further options
 * go in -pc_spmv_jit_options. */
PetscErrorCode spmv_petsc_register_preconditioner(void);

/* What PETSc calls for -dll_append. */
PetscErrorCode PetscDLLibraryRegister_spmv_jit_petsc(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
