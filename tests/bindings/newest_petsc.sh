#!/bin/bash
# usage: newest_petsc.sh [VERSION]
# Installs a recent PETSc and its Open MPI from conda-forge under build/, builds the binding against
# them with Clang 19, and runs the PETSc tests.
set -euo pipefail
version=${1:-3.26}
root=$(cd "$(dirname "$0")/../.." && pwd)
folder=$root/build/petsc-$version
prefix=$folder/prefix

for program in micromamba clang-19; do
  if ! command -v $program >/dev/null; then echo "newest_petsc is skipped: there is no $program" && exit 77; fi
done

mkdir -p "$folder/pkgconfig"
log=$folder/log
trap 'tail -n 40 "$log"' ERR
if [ ! -e "$folder/installed" ]; then
  echo "Installing PETSc $version from conda-forge, into $prefix" >&2
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    "petsc=$version.*=real*" openmpi >"$log" 2>&1
  touch "$folder/installed"
fi
# pkg-config is shown PETSc alone, so that every other library still comes from the system.
cp "$prefix/lib/pkgconfig/PETSc.pc" "$folder/pkgconfig"

# The library is not optimised, which halves the build. Clang then warns of each "omp simd" loop.
PKG_CONFIG_PATH=$folder/pkgconfig cmake -S "$root" -B "$folder/build" -G Ninja \
  -DCMAKE_C_COMPILER=clang-19 -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS=-Wno-pass-failed \
  -DMPI_C_COMPILER="$prefix/bin/mpicc" -DMPIEXEC_EXECUTABLE="$prefix/bin/mpiexec" \
  -DSPMV_JIT_REQUIRED_BINDINGS=petsc -DSPMV_JIT_WERROR=ON -DSPMV_JIT_CUDA=OFF >"$log" 2>&1
grep -q "^SPMV_JIT_PETSC_VERSION:INTERNAL=$version\." "$folder/build/CMakeCache.txt"
cmake --build "$folder/build" --target test-petsc --parallel "$(nproc)" >"$log" 2>&1
trap - ERR
ctest --test-dir "$folder/build" --output-on-failure --no-tests=error -R '^petsc$'
