# find_package(spmv_jit) gives the targets spmv_jit::spmv_jit and spmv_jit::tool, and the function
# spmv_jit_add_kernel.
include(${CMAKE_CURRENT_LIST_DIR}/spmv_jit_targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/spmv_jit_add_kernel.cmake)

# Each binding that was built is a component: spmv_jit::mpi, spmv_jit::petsc and spmv_jit::fortran.
# The program links MPI or PETSc itself, as it does already.
foreach(component IN LISTS spmv_jit_FIND_COMPONENTS)
  if(NOT TARGET spmv_jit::${component} AND spmv_jit_FIND_REQUIRED_${component})
    set(spmv_jit_FOUND FALSE)
    set(spmv_jit_NOT_FOUND_MESSAGE "This spmv-jit was built without the component ${component}")
  endif()
endforeach()
