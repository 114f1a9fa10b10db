#!/bin/bash
# From outside the checkout, with the build tree gone, a compiled kernel runs after each way of
# getting the library.
set -euo pipefail
# shellcheck source=tests/support/scratch.sh
. "$(dirname "$0")/support/scratch.sh"
export SPMV_JIT_OPTIONS="cache=off jit=required"

compiles_a_kernel() { quietly "$@" && grep -q compiled "$scratch/log"; }
example_works() { compiles_a_kernel "$1" && grep -q 'y = 0 -1 6' "$scratch/log"; }
tool_works() { "$1" generate gen:laplace2d:99 --output - | gzip | compiles_a_kernel "$1" run -; }
build() { quietly cmake -G Ninja -S "$1" -B "$2" "${@:3}" && quietly cmake --build "$2"; }

copy_as_repository origin

# One project serves for find_package and for FetchContent.
mkdir user
cp "$source/examples/multiply.c" user/
awk '/^```c$/ { copying = 1; next } /^```/ && copying { exit } copying' "$source/README.md" >user/readme.c
printf '%%%%MatrixMarket matrix coordinate real general\n1 2 2\n1 1 3\n1 2 4\n' >'user/a b.mtx'
printf '#include "tiny.h"\nint main(void) { double y; tiny_apply(1, (double[]){1, 10}, 0, &y); return y != 43; }\n' >user/ahead.c
printf '#include <spmv_jit_mpi.h>\nvoid *volatile call = spmv_mpi_compile;\nint main(void) { return !call; }\n' >user/ranks.c
cat >user/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.22)
project(user C)
if(URL)
  include(FetchContent)
  FetchContent_Declare(spmv_jit GIT_REPOSITORY ${URL} GIT_TAG HEAD)
  FetchContent_MakeAvailable(spmv_jit)
  set_property(DIRECTORY ${spmv_jit_SOURCE_DIR} PROPERTY EXCLUDE_FROM_ALL ON) # only what is needed
  file(GENERATE OUTPUT tool CONTENT $<TARGET_FILE:spmv_jit::tool>)
else()
  find_package(spmv_jit 0.1 REQUIRED)
endif()
foreach(name multiply readme)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} spmv_jit::spmv_jit)
endforeach()
spmv_jit_add_kernel(tiny MATRIX "a b.mtx" OPTIONS --strategy sliced)
if(NOT URL AND TARGET spmv_jit::mpi)
  add_executable(ranks ranks.c)
  target_link_libraries(ranks spmv_jit::mpi)
endif()
add_executable(ahead ahead.c)
target_link_libraries(ahead tiny)
END

build origin built -DSPMV_JIT_TESTS=OFF -DCMAKE_BUILD_TYPE=MinSizeRel -DSPMV_JIT_CUDA=OFF \
  -DCMAKE_INSTALL_PREFIX=/opt/packaged -DCMAKE_INSTALL_LIBDIR=/opt/packaged/lib
quietly cmake --install built --prefix "$PWD/first"
(cd built && quietly cpack && mv ./*.deb ..)
rm -r built
mv first moved

echo "A prefix that was moved"
tool_works moved/bin/spmv-jit
build user found -DCMAKE_PREFIX_PATH="$PWD/moved"
example_works found/multiply
found/ahead
compiles_a_kernel env SPMV_JIT_OPTIONS='cache=off jit=required log=on' found/readme
grep -q 'y = 0 -1 6' "$scratch/log"
read -ra flags <<<"$(PKG_CONFIG_PATH=$PWD/moved/lib/pkgconfig pkg-config --cflags --libs spmv_jit)"
quietly g++ -Wall -Wextra -Werror -x c++ user/multiply.c "${flags[@]}" -o by-pkg-config
example_works ./by-pkg-config
build "$source/examples" examples -DCMAKE_PREFIX_PATH="$PWD/moved"
if [ -e moved/lib/libspmv_jit_fortran.a ]; then quietly examples/example-poisson; else echo "Fortran is skipped: it was not built"; fi
if [ -e moved/lib/libspmv_jit_mpi.so ]; then
  read -ra flags <<<"$(PKG_CONFIG_PATH=$PWD/moved/lib/pkgconfig pkg-config --cflags --libs spmv_jit_mpi)"
  found/ranks
  quietly mpicc user/ranks.c "${flags[@]}" -o with-mpi
  ./with-mpi
else
  echo "MPI is skipped: it was not built"
fi

echo "The library exports only its own names, and loads nothing that it may not need"
nm -D --defined-only -j moved/lib/libspmv_jit.so >log
test -z "$(sed '/^spmv_/d' log)"
ldd moved/lib/libspmv_jit.so >log
test -z "$(sed -nE '/lib(llvm|cuda|jansson|lapack|.*blas|archive|xml2|icu|z\.)/Ip' log)"
rm -r moved

echo "The Debian package"
dpkg-deb --field ./*.deb Depends | grep -q 'libarchive13.*clang-'
dpkg-deb --extract ./*.deb root
tool_works root/usr/bin/spmv-jit
test -s root/usr/share/man/man1/spmv-jit.1 -a -s root/usr/share/doc/spmv-jit/LICENSE
build user unpacked -DCMAKE_PREFIX_PATH="$PWD/root/usr"
example_works unpacked/multiply

echo "FetchContent"
build user fetched -DSPMV_JIT_BINDINGS=OFF -DSPMV_JIT_CUDA=OFF -DURL="file://$PWD/origin"
rm -rf origin
example_works fetched/multiply
fetched/ahead
tool_works "$(cat fetched/tool)"
