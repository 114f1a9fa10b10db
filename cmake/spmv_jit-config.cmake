# find_package(spmv_jit) gives the targets spmv_jit::spmv_jit and spmv_jit::tool, and the function
# spmv_jit_add_kernel.
include(${CMAKE_CURRENT_LIST_DIR}/spmv_jit_targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/spmv_jit_add_kernel.cmake)

# Each binding that was built is a component: spmv_jit::mpi, spmv_jit::petsc and spmv_jit::fortran.
# The program links PETSc itself, as it does already.
foreach(component IN LISTS spmv_jit_FIND_COMPONENTS)
  if(NOT TARGET spmv_jit::${component} AND spmv_jit_FIND_REQUIRED_${component})
    set(spmv_jit_FOUND FALSE)
    set(spmv_jit_NOT_FOUND_MESSAGE "This spmv-jit was built without the component ${component}")
  endif()
endforeach()

# The header of spmv_jit::mpi includes mpi.h. MPI is sought for a language that the project has.
if(TARGET spmv_jit::mpi)
  foreach(spmv_jit_language CXX C)
    if(CMAKE_${spmv_jit_language}_COMPILER_LOADED)
      if(NOT TARGET MPI::MPI_${spmv_jit_language})
        find_package(MPI QUIET COMPONENTS ${spmv_jit_language})
      endif()
      set_property(TARGET spmv_jit::mpi APPEND PROPERTY INTERFACE_LINK_LIBRARIES
        $<TARGET_NAME_IF_EXISTS:MPI::MPI_${spmv_jit_language}>)
    endif()
  endforeach()
endif()
