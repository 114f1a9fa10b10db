# The bindings that find.cmake has not left out. They use only the public headers.
function(spmv_jit_add_binding name)
  add_library(spmv_jit_${name} ${ARGN})
  add_library(spmv_jit::${name} ALIAS spmv_jit_${name})
  target_link_libraries(spmv_jit_${name} PUBLIC spmv_jit)
  set_target_properties(spmv_jit_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS spmv_jit_${name} EXPORT spmv_jit_targets)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/binding.pc.in spmv_jit_${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/spmv_jit_${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

function(spmv_jit_add_c_binding name libraries)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
  spmv_jit_add_binding(${name} SHARED ${sources})
  target_link_libraries(spmv_jit_${name} PRIVATE spmv_jit_settings ${libraries})
  target_include_directories(spmv_jit_${name} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/${name}>)
  set_target_properties(spmv_jit_${name} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0
    INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
  install(FILES ${name}/spmv_jit_${name}.h TYPE INCLUDE)
endfunction()

if(NOT spmv_jit_mpi_left_out)
  spmv_jit_add_c_binding(mpi MPI::MPI_C)
  # An installed copy finds MPI for itself, in spmv_jit-config.cmake.
  target_link_libraries(spmv_jit_mpi INTERFACE $<BUILD_INTERFACE:MPI::MPI_C>)
endif()
if(NOT spmv_jit_petsc_left_out)
  spmv_jit_add_c_binding(petsc "PkgConfig::SPMV_JIT_PETSC;MPI::MPI_C")
  # PETSc unloads the library when it finishes, but a matrix that was never destroyed still points into it.
  target_link_options(spmv_jit_petsc PRIVATE LINKER:-z,nodelete)
endif()

if(SPMV_JIT_BINDINGS)
  install(FILES ${spmv_jit_fortran_source} DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/spmv-jit)
endif()
# The library is static, so that it brings no dependency on one compiler's run-time library.
if(NOT spmv_jit_fortran_left_out)
  set(modules ${CMAKE_CURRENT_BINARY_DIR}/fortran)
  spmv_jit_add_binding(fortran STATIC ${spmv_jit_fortran_source})
  set_target_properties(spmv_jit_fortran PROPERTIES Fortran_MODULE_DIRECTORY ${modules})
  target_include_directories(spmv_jit_fortran PUBLIC $<BUILD_INTERFACE:${modules}>)
  target_compile_options(spmv_jit_fortran PRIVATE "$<$<Fortran_COMPILER_ID:GNU>:${spmv_jit_gfortran_flags}>")
  install(FILES ${modules}/spmv_jit.mod TYPE INCLUDE)
endif()

if(SPMV_JIT_PYTHON)
  add_subdirectory(python)
endif()
