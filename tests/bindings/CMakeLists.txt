# A Check program here starts a driver, which is a user's program: it sees only public headers.
function(add_driven_test name)
  if(NOT TARGET spmv_jit_${name})
    spmv_jit_skip_test(${name} "the binding was not built")
    return()
  endif()
  add_executable(drive-${name} drive_${name}.c)
  target_link_libraries(drive-${name} PRIVATE spmv_jit_settings spmv_jit_${name} MPI::MPI_C m ${ARGN})
  spmv_jit_add_test(${name} ${name}.c)
  add_dependencies(test-${name} drive-${name})
  target_compile_definitions(test-${name} PRIVATE MPIEXEC="${MPIEXEC_EXECUTABLE}"
    BINDING_LIBRARY="$<TARGET_LINKER_FILE:spmv_jit_${name}>")
endfunction()

add_driven_test(mpi)
add_driven_test(petsc PkgConfig::SPMV_JIT_PETSC)
