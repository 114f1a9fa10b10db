# The trial build of the Fortran module. bindings/find.cmake configures it as a project of its own.
cmake_minimum_required(VERSION 3.22)
project(spmv_jit_fortran_trial Fortran)
add_library(module STATIC ${source})
target_compile_options(module PRIVATE "$<$<Fortran_COMPILER_ID:GNU>:${gfortran_flags}>")
