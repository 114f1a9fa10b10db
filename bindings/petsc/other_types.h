/* Under log=on, the plug-in says so when a program makes a sparse matrix that is not AIJ. */
#ifndef SPMV_PETSC_OTHER_TYPES_H
#define SPMV_PETSC_OTHER_TYPES_H

#include <petscmat.h>

PetscErrorCode watch_other_types(void);

#endif
