# Builds with the project, or by itself against an installed spmv-jit.
cmake_minimum_required(VERSION 3.22)
project(spmv_jit_examples C)
if(NOT TARGET spmv_jit::spmv_jit)
  find_package(spmv_jit REQUIRED)
endif()

foreach(name multiply heat recommend)
  add_executable(example-${name} ${name}.c)
  target_link_libraries(example-${name} PRIVATE spmv_jit::spmv_jit m)
endforeach()

# The second says by its status whether it agrees with the exact solution.
if(SPMV_JIT_TESTS)
  add_test(NAME example_recommend COMMAND example-recommend)
  add_test(NAME example_heat COMMAND example-heat)
  set_tests_properties(example_recommend PROPERTIES PASS_REGULAR_EXPRESSION "user 0: lantern.*user 3: rosin")
  set_tests_properties(example_recommend example_heat PROPERTIES ENVIRONMENT "SPMV_JIT_OPTIONS=cache=off;OMP_WAIT_POLICY=passive")
endif()
