# Builds with the project, or by itself against an installed spmv-jit.
cmake_minimum_required(VERSION 3.22)
project(spmv_jit_examples C)
if(NOT TARGET spmv_jit::spmv_jit)
  find_package(spmv_jit REQUIRED)
endif()

foreach(name multiply)
  add_executable(example-${name} ${name}.c)
  target_link_libraries(example-${name} PRIVATE spmv_jit::spmv_jit m)
endforeach()
