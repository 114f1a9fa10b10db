# Builds with the project, or by itself against an installed spmv-jit.
cmake_minimum_required(VERSION 3.22)
project(spmv_jit_examples C)
if(NOT TARGET spmv_jit::spmv_jit)
  find_package(spmv_jit REQUIRED)
endif()

foreach(name multiply heat recommend wave)
  add_executable(example-${name} ${name}.c)
  target_link_libraries(example-${name} PRIVATE spmv_jit::spmv_jit m)
endforeach()

if(TARGET spmv_jit::fortran)
  enable_language(Fortran)
  add_executable(example-poisson poisson.f90)
  target_link_libraries(example-poisson PRIVATE spmv_jit::fortran)
endif()

# The PETSc example is built only with the project, which has found PETSc. eigen.cpp needs just
# Eigen's headers and -lspmv_jit.
if(TARGET spmv_jit_petsc)
  add_executable(example-petsc petsc.c)
  target_link_libraries(example-petsc PRIVATE spmv_jit::petsc PkgConfig::SPMV_JIT_PETSC MPI::MPI_C)
endif()

# heat, wave and poisson say by their status whether they agree with the exact solution.
if(SPMV_JIT_TESTS)
  foreach(name recommend heat wave poisson)
    if(TARGET example-${name})
      add_test(NAME example_${name} COMMAND example-${name})
      set_tests_properties(example_${name} PROPERTIES ENVIRONMENT "SPMV_JIT_OPTIONS=cache=off;OMP_WAIT_POLICY=passive")
    endif()
  endforeach()
  set_tests_properties(example_recommend PROPERTIES PASS_REGULAR_EXPRESSION "user 0: lantern.*user 3: rosin")
endif()
