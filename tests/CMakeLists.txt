# One Check program for each file here.
pkg_check_modules(SPMV_JIT_CHECK REQUIRED IMPORTED_TARGET check)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support OBJECT ${support})
target_link_libraries(test_support PUBLIC spmv_jit_objects PkgConfig::SPMV_JIT_CHECK PkgConfig::SPMV_JIT_JANSSON)

file(GLOB clangs /usr/bin/clang /usr/bin/clang-[0-9][0-9])
list(JOIN clangs " " clangs)
target_compile_definitions(test_support PUBLIC SPMV_JIT_TESTED_CLANGS="${clangs}" SPMV_JIT_LIBDIR="${CMAKE_INSTALL_LIBDIR}"
  SPMV_JIT_SOURCE="${PROJECT_SOURCE_DIR}")

function(spmv_jit_add_test name)
  add_executable(test-${name} ${ARGN})
  target_link_libraries(test-${name} PRIVATE test_support spmv_jit_objects)
  add_dependencies(test-${name} spmv-jit)
  add_test(NAME ${name} COMMAND test-${name})
  # Tests run side by side, so waiting threads must give up their cores.
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT OMP_WAIT_POLICY=passive)
endfunction()

function(spmv_jit_skip_test name reason)
  add_test(NAME ${name} COMMAND sh -c "echo '${name} is skipped: ${reason}'; exit 77")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

file(GLOB programs CONFIGURE_DEPENDS *.c)
foreach(program IN LISTS programs)
  cmake_path(GET program STEM name)
  spmv_jit_add_test(${name} ${program})
endforeach()

target_link_options(test-allocations PRIVATE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign,--wrap=free)

add_test(NAME packages COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/packages.sh)
add_test(NAME python COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python.sh ${PROJECT_BINARY_DIR}/python/bin/python)
set_tests_properties(python PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT OMP_WAIT_POLICY=passive)

# These are also run in a build with SPMV_JIT_SANITIZE=address. For those labelled "enough", which do
# not try optimised kernels, ./dev test makes that their only run. The longest start first.
set(for_each_device conformance parameters operations solvers convergence)
set(enough allocations files matrices online tables team)
set(sanitized ${for_each_device} ${enough})
set_tests_properties(${for_each_device} PROPERTIES LABELS sanitized)
set_tests_properties(${enough} PROPERTIES LABELS "sanitized;enough")
set_tests_properties(${for_each_device} PROPERTIES COST 100)
list(TRANSFORM sanitized PREPEND test-)
add_custom_target(sanitized-tests DEPENDS ${sanitized})

add_subdirectory(bindings)
add_subdirectory(fuzz)

if(have_cuda)
  add_subdirectory(cuda)
else()
  spmv_jit_skip_test(cuda "the toolkit was not found")
endif()
