#!/bin/bash
# usage: eigen.sh LIBRARY-FOLDER
# Builds and runs the test and the example of the Eigen header.
set -euo pipefail
libraries=$1
if ! pkg-config --exists eigen3; then echo "eigen is skipped: Eigen 3 was not found" && exit 77; fi
# shellcheck source=tests/support/scratch.sh
. "$(dirname "$0")/../support/scratch.sh"

for program in tests/bindings/eigen.cpp examples/eigen.cpp; do
  quietly g++ -std=c++14 -Wall -Wextra -Werror -I"$source/include" \
    -isystem "$(pkg-config --cflags-only-I eigen3 | sed 's/^-I//; s/ *$//')" "$source/$program" \
    -L"$libraries" -Wl,-rpath,"$libraries" -lspmv_jit
  SPMV_JIT_OPTIONS=cache=off ./a.out
done
