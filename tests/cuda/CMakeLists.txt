# CUDA without a GPU. The doubles have the real libraries' names, so that the unchanged plug-ins
# find them first on LD_LIBRARY_PATH.
set(doubles ${PROJECT_BINARY_DIR}/doubles)

# Every test program waits for the doubles. They hang on a custom target, because Ninja would not wait
# for a library that an object library names directly.
add_custom_target(cuda_doubles)
add_dependencies(test_support cuda_doubles)

function(add_double name version)
  add_library(double_${name} SHARED ${ARGN})
  target_include_directories(double_${name} SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(double_${name} PRIVATE spmv_jit_settings)
  set_target_properties(double_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
    LIBRARY_OUTPUT_DIRECTORY ${doubles} C_VISIBILITY_PRESET default)
  if(NOT name STREQUAL cuda)
    target_link_options(double_${name} PRIVATE LINKER:--default-symver)
  endif()
  add_dependencies(cuda_doubles double_${name})
endfunction()

add_double(cuda 1 doubles/driver_context.c doubles/driver_work.c doubles/threads.c)
target_link_libraries(double_cuda PRIVATE ${SPMV_JIT_BOOST_CONTEXT})
add_double(nvrtc ${CUDAToolkit_VERSION_MAJOR} doubles/nvrtc.c)
target_compile_definitions(double_nvrtc PRIVATE DOUBLES_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/doubles"
  DOUBLE_FLAGS="$<$<BOOL:${SPMV_JIT_SANITIZE}>:-fsanitize=address -fsanitize-sections=shared_memory --param asan-stack=0>")

foreach(library cusparse cublas)
  if(EXISTS "${CUDA_${library}_LIBRARY}")
    file(GLOB soname ${CUDA_${library}_LIBRARY}.[0-9][0-9])
    string(REGEX MATCH "[0-9]+$" version "${soname}")
    add_double(${library} ${version} doubles/${library}.c)
    target_link_libraries(double_${library} PRIVATE double_cuda)
  endif()
endforeach()

spmv_jit_add_program(cuda_nvrtc nvrtc.c)
spmv_jit_run_test(cuda_nvrtc ${CMAKE_CURRENT_SOURCE_DIR}/machine_code.sh $<TARGET_FILE:test-cuda_nvrtc>
  ${PROJECT_BINARY_DIR}/cuda-tools)
spmv_jit_add_test(cuda_formula_kernels formula_kernels.c)
foreach(name streams iterations faults)
  spmv_jit_add_test(cuda_${name} ${name}.c)
  target_link_libraries(test-cuda_${name} PRIVATE double_cuda)
  # With no path of its own, the same program takes the real driver on a machine that has one.
  set_target_properties(test-cuda_${name} PROPERTIES SKIP_BUILD_RPATH ON)
endforeach()
foreach(name IN LISTS for_each_device ITEMS aot allocations)
  spmv_jit_run_test(cuda_${name} test-${name})
endforeach()
spmv_jit_split_test(cuda_conformance test-conformance)
spmv_jit_split_test(cuda_parameters test-parameters)
spmv_jit_split_test(cuda_solvers test-solvers)

set(everyday cuda_conformance cuda_parameters cuda_streams)
set(others cuda_conformance_slow cuda_parameters_slow cuda_operations cuda_solvers cuda_faults cuda_iterations cuda_allocations)
set_property(TEST ${everyday} ${others} cuda_aot cuda_convergence cuda_formulas cuda_random_systems cuda_scaling cuda_solvers_slow APPEND PROPERTY ENVIRONMENT
  SPMV_JIT_TEST_DEVICE=cuda LD_LIBRARY_PATH=${doubles})
cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH toolkit)
set_property(TEST cuda_aot APPEND PROPERTY ENVIRONMENT SPMV_JIT_TEST_CUDA=${toolkit})

spmv_jit_label_tests(sanitized ${everyday})
spmv_jit_label_tests(sanitized-only ${others})
spmv_jit_label_tests(slow cuda_aot cuda_convergence cuda_formula_kernels cuda_formulas cuda_random_systems cuda_scaling cuda_solvers_slow cuda_nvrtc)
set_tests_properties(cuda_nvrtc cuda_operations cuda_solvers PROPERTIES COST 100)
add_dependencies(sanitized-tests test-cuda_streams test-cuda_iterations test-cuda_faults)
