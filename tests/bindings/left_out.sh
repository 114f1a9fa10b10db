#!/bin/bash
# A binding that cannot be built is left out with its reason, and the library is configured without it.
# The broken neighbours are made here. Their MPI is a stand-in, so the machine needs none.
set -euo pipefail
# shellcheck source=tests/support/scratch.sh
. "$(dirname "$0")/../support/scratch.sh"

configure() {
  PKG_CONFIG_PATH=$scratch/petsc:$scratch/mpi${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH} \
    quietly cmake -S "$source" -B build -DSPMV_JIT_CUDA=OFF "$@"
}

# left_out BINDING REASON: the configuration said so, and compiles the library but not the binding.
left_out() {
  grep -qF "the $1 binding is left out: $2" log
  grep -q 'spmv_jit_objects.dir' build/compile_commands.json
  if grep -q "spmv_jit_$1.dir" build/compile_commands.json; then return 1; fi
}

# fake_petsc VERSION HEADER: its description also names a folder that is missing.
fake_petsc() {
  mkdir -p petsc
  echo "$2" >petsc/petscmat.h
  printf 'Name: PETSc\nDescription: broken\nVersion: %s\nCflags: -I%s -I%s\n' "$1" "$scratch/petsc" "$scratch/missing" >petsc/PETSc.pc
}

# fake_mpi DECLARATION...: CMake finds it if it has the two functions that are always there.
fake_mpi() {
  mkdir -p mpi
  printf '%s\n' '#define MPI_VERSION 3' '#define MPI_SUBVERSION 1' \
    'int MPI_Init(int *, char ***); int MPI_Finalize(void);' "$@" >mpi/mpi.h
  echo 'int MPI_Init(int *c, char ***v) { return !c || !v; } int MPI_Finalize(void) { return 0; }' |
    cc -x c -shared -fPIC -o mpi/libmpi.so -
  printf 'Name: mpi-c\nDescription: a stand-in\nVersion: 1\nCflags: -I%s\nLibs: -L%s -lmpi\n' "$PWD/mpi" "$PWD/mpi" >mpi/mpi-c.pc
}

# An MPI that lacks what the binding calls, a PETSc that is too old, and a compiler that always fails.
fake_mpi
fake_petsc 3.12.4 ''
configure -DMPI_SKIP_COMPILER_WRAPPER=ON -DCMAKE_Fortran_COMPILER=/bin/false
left_out mpi 'it does not compile with this MPI'
left_out petsc 'PETSc 3.12.4 is older than 3.17'
left_out fortran 'the Fortran compiler does not work'

# An MPI that compiles, and a PETSc that comes with another MPI, as those of conda-forge do.
fake_mpi 'typedef int MPI_Comm;' \
  'enum { MPI_SUCCESS, MPI_COMM_NULL, MPI_COMM_TYPE_SHARED, MPI_INFO_NULL, MPI_BYTE, MPI_INT, MPI_BOR, MPI_SUM };' \
  '#define MPI_MAX_ERROR_STRING 256' '#define MPI_IN_PLACE 0' \
  'int MPI_Allreduce(void *, void *, int, int, int, int), MPI_Error_string(int, char *, int *);' \
  'int MPI_Initialized(int *), MPI_Finalized(int *), MPI_Comm_test_inter(int, int *), MPI_Comm_free(int *);' \
  'int MPI_Comm_rank(int, int *), MPI_Comm_size(int, int *), MPI_Comm_split_type(int, int, int, int, int *);'
fake_petsc 9.0.0 '#include <mpi.h>
#ifndef ITS_OWN_MPI
#error "PETSc was configured with another MPI"
#endif'
echo '#define ITS_OWN_MPI' >petsc/mpi.h
fortran=/bin/false
if command -v gfortran >/dev/null; then
  # This compiler works, but knows only Fortran 95.
  fortran=$scratch/f95
  printf '#!/bin/sh\nexec gfortran "$@" -std=f95\n' >"$fortran"
  chmod +x "$fortran"
else
  echo "A Fortran compiler that is too old is skipped: there is no gfortran"
fi
configure -DCMAKE_Fortran_COMPILER="$fortran"
grep -q 'spmv_jit_mpi.dir' build/compile_commands.json
left_out petsc 'it does not compile with PETSc 9.0.0'
grep -q 'PETSc was configured with another MPI' log
if [ "$fortran" != /bin/false ]; then left_out fortran 'the compiler cannot build the module'; fi

# A packager can make that an error.
if configure -DCMAKE_Fortran_COMPILER=/bin/false -DSPMV_JIT_REQUIRED_BINDINGS=petsc; then
  echo "a required binding was left out without an error" && exit 1
fi
grep -q 'SPMV_JIT_REQUIRED_BINDINGS asks for it' log
