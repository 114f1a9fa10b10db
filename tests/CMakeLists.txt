# Each C file in a folder that is named after a layer is one Check program.
# Labels tell ./dev test when to run a test:
#
#   (none)           every day, in the optimised build
#   slow             only under --all
#   sanitized        under --all, in the build with AddressSanitizer as well
#   sanitized-only   under --all, in that build alone
#   threaded         under --all, in the build with ThreadSanitizer as well
pkg_check_modules(SPMV_JIT_CHECK REQUIRED IMPORTED_TARGET check)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support OBJECT ${support})
target_link_libraries(test_support PUBLIC spmv_jit_objects PkgConfig::SPMV_JIT_CHECK PkgConfig::SPMV_JIT_JANSSON)

target_compile_definitions(test_support PUBLIC SPMV_JIT_LIBDIR="${CMAKE_INSTALL_LIBDIR}" SPMV_JIT_SOURCE="${PROJECT_SOURCE_DIR}")

# spmv_jit_run_test(NAME COMMAND...): an exit status of 77 means that the test was skipped.
function(spmv_jit_run_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  # Tests run side by side, so waiting threads must give up their cores. LeakSanitizer guesses where a
  # plug-in's thread-local storage lies, and crashes when the heap's layout misleads it.
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77
    ENVIRONMENT "OMP_WAIT_POLICY=passive;ASAN_OPTIONS=intercept_tls_get_addr=0")
endfunction()

function(spmv_jit_skip_test name reason)
  spmv_jit_run_test(${name} sh -c "echo '${name} is skipped: ${reason}' && exit 77")
endfunction()

# spmv_jit_add_program(NAME SOURCE...): builds the Check program test-NAME.
function(spmv_jit_add_program name)
  add_executable(test-${name} ${ARGN})
  target_link_libraries(test-${name} PRIVATE test_support spmv_jit_tables spmv_jit_objects)
  add_dependencies(test-${name} spmv-jit)
endfunction()

# The same, and it runs that as the test NAME.
function(spmv_jit_add_test name)
  spmv_jit_add_program(${name} ${ARGN})
  spmv_jit_run_test(${name} test-${name})
endfunction()

# spmv_jit_label_tests(LABEL NAME...)
function(spmv_jit_label_tests label)
  set_property(TEST ${ARGN} APPEND PROPERTY LABELS ${label})
endfunction()

# Leaves the program's everyday tests to the test NAME, and gives its slow ones to NAME_slow.
function(spmv_jit_split_test name program)
  spmv_jit_run_test(${name}_slow ${program})
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT CK_RUN_CASE=everyday)
  set_property(TEST ${name}_slow APPEND PROPERTY ENVIRONMENT CK_RUN_CASE=slow)
  # ctest starts the tests with the highest cost first, so that none is left to run alone at the end.
  set_tests_properties(${name} ${name}_slow PROPERTIES COST 100)
endfunction()

file(GLOB programs CONFIGURE_DEPENDS base/*.c files/*.c codegen/*.c jit/*.c runtime/*.c solvers/*.c formulas/*.c cli/*.c)
foreach(program IN LISTS programs)
  cmake_path(GET program STEM name)
  spmv_jit_add_test(${name} ${program})
endforeach()

# These play a host that has OpenMP.
find_package(OpenMP REQUIRED COMPONENTS C)
foreach(name calls governor solver_host)
  target_link_libraries(test-${name} PRIVATE OpenMP::OpenMP_C)
endforeach()

spmv_jit_run_test(governor_on_openmp test-governor)
set_property(TEST governor_on_openmp APPEND PROPERTY ENVIRONMENT SPMV_JIT_THREADS=openmp)

file(GLOB clangs /usr/bin/clang /usr/bin/clang-[0-9][0-9])
list(JOIN clangs " " clangs)
set_property(TARGET test-loading test-spills APPEND PROPERTY COMPILE_DEFINITIONS SPMV_JIT_TESTED_CLANGS="${clangs}")
target_link_options(test-allocations PRIVATE
  LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign,--wrap=free)
add_dependencies(test-host spmv_jit) # One of its tests loads the shared library.

# The slow tests of these programs are about kernels, so they run on those that users get.
foreach(name aot blocks conformance differential operations parameters prebuilt)
  spmv_jit_split_test(${name} test-${name})
  spmv_jit_label_tests(slow ${name}_slow)
endforeach()
# The slow tests of these are about the library's own use of memory, so one run is enough.
foreach(name allocations damage)
  spmv_jit_split_test(${name} test-${name})
  spmv_jit_label_tests(sanitized-only ${name}_slow)
endforeach()

spmv_jit_run_test(layers ${CMAKE_CURRENT_SOURCE_DIR}/layers.sh)
spmv_jit_run_test(packages ${CMAKE_CURRENT_SOURCE_DIR}/packages.sh)
spmv_jit_run_test(python ${CMAKE_CURRENT_SOURCE_DIR}/python.sh ${PROJECT_BINARY_DIR}/python/bin/python
  ${PROJECT_BINARY_DIR}/python-torch/bin/python)
spmv_jit_run_test(graphs ${CMAKE_CURRENT_SOURCE_DIR}/graphs.sh ${PROJECT_BINARY_DIR})
set_tests_properties(packages python PROPERTIES COST 200)

# The everyday suite makes do with one LLVM, and the linkers before and after version 17 differ most.
list(LENGTH llvm_versions llvm_count)
if(14 IN_LIST llvm_versions AND llvm_count GREATER 1)
  spmv_jit_run_test(loading_old_and_new_llvm test-loading)
else()
  spmv_jit_skip_test(loading_old_and_new_llvm "it needs LLVM 14 and a later one")
endif()
spmv_jit_label_tests(slow huge public_data packages python graphs loading_old_and_new_llvm)

set(for_each_device formulas conformance parameters operations solvers convergence random_systems scaling)
set(sanitized ${for_each_device} adaptive advice allocations amg auto blocks boundaries damage exponential files formula_faults interactions inverses many matrices multigrid multiply online preconditioners reordering sddmm solver_host symmetry tables ratings node_names seeds_and_vectors team tiers tiles)
spmv_jit_label_tests(sanitized ${sanitized} conformance_slow parameters_slow operations_slow)
list(TRANSFORM sanitized PREPEND test-)
add_custom_target(sanitized-tests DEPENDS ${sanitized})

spmv_jit_label_tests(threaded threads workers)
add_custom_target(threaded-tests DEPENDS test-threads test-workers)
# A forked child resets the lock that the library held across the fork. ThreadSanitizer does not see
# that, and would report the next use of the lock. So Check is told to run the tests without forking.
if(SPMV_JIT_SANITIZE STREQUAL thread)
  set_property(TEST threads workers APPEND PROPERTY ENVIRONMENT CK_FORK=no)
  set_tests_properties(threads workers PROPERTIES TIMEOUT 600)
endif()

add_subdirectory(bindings)
add_subdirectory(fuzz)

find_library(SPMV_JIT_BOOST_CONTEXT boost_context)
if(NOT have_cuda)
  spmv_jit_skip_test(cuda "the CUDA toolkit was not found")
elseif(NOT SPMV_JIT_BOOST_CONTEXT)
  spmv_jit_skip_test(cuda "the test doubles need Boost.Context (libboost-context-dev)")
else()
  add_subdirectory(cuda)
endif()

spmv_jit_run_test(cuda_older_toolkit ${CMAKE_CURRENT_SOURCE_DIR}/cuda/older_toolkit.sh)
spmv_jit_label_tests(slow cuda_older_toolkit)
