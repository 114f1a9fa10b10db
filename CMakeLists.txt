cmake_minimum_required(VERSION 3.22)
file(STRINGS include/spmv_jit.h version REGEX "define SPMV_JIT_VERSION ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(spmv_jit VERSION ${version} LANGUAGES NONE
  DESCRIPTION "Sparse matrix-vector products, compiled for one matrix at run time")

option(SPMV_JIT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SPMV_JIT_BENCH "Build the benchmark" OFF)
option(SPMV_JIT_BINDINGS "Build the MPI, PETSc and Fortran bindings, for those that are found" ON)
option(SPMV_JIT_PYTHON "Build the Python extension; pip sets this" OFF)
option(SPMV_JIT_WERROR "Treat warnings as errors" OFF)
set(SPMV_JIT_SANITIZE "" CACHE STRING "address (with UBSan, in emitted kernels too), thread, or fuzzer")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/requirements.cmake)
include(cmake/quick.cmake)
include(GNUInstallDirs)
# Installed files find each other by relative paths, but some packagers give absolute ones.
foreach(folder CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
  if(IS_ABSOLUTE "${${folder}}")
    cmake_path(RELATIVE_PATH ${folder} BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  endif()
  if(${folder} MATCHES "^\\.\\.")
    message(FATAL_ERROR "${folder} must lie inside CMAKE_INSTALL_PREFIX, which is ${CMAKE_INSTALL_PREFIX}")
  endif()
endforeach()

# The build tree has the shape of an installation, so that plug-ins are found in the same way.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# What all of this project's own code is built with.
add_library(spmv_jit_settings INTERFACE)
target_include_directories(spmv_jit_settings INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(spmv_jit_settings INTERFACE _GNU_SOURCE)
# Without contraction, the built-in kernels and the generators give the same bits everywhere.
target_compile_options(spmv_jit_settings INTERFACE -Wall -Wextra -Wno-missing-field-initializers -Wshadow -Wformat=2 -ffp-contract=off -fopenmp-simd
  $<$<BOOL:${SPMV_JIT_WERROR}>:-Werror>)
set(kernel_flags "")
if(SPMV_JIT_SANITIZE STREQUAL thread)
  target_compile_options(spmv_jit_settings INTERFACE -fsanitize=thread -g1 -O1)
  target_link_options(spmv_jit_settings INTERFACE -fsanitize=thread)
elseif(SPMV_JIT_SANITIZE)
  if(SPMV_JIT_SANITIZE STREQUAL fuzzer)
    # Clang would warn of each "omp simd" loop that its own instrumentation keeps scalar.
    target_compile_options(spmv_jit_settings INTERFACE -fsanitize=fuzzer-no-link -Wno-pass-failed)
  endif()
  target_compile_options(spmv_jit_settings INTERFACE -fsanitize=address,undefined -fno-sanitize-recover=all -g1 -O1)
  target_link_options(spmv_jit_settings INTERFACE -fsanitize=address,undefined)
  # The tests spend much of their time in the reference product, which is twice as fast like this.
  set_source_files_properties(matrix/reference.c PROPERTIES COMPILE_OPTIONS -O2)
  # Kernels borrow this process's AddressSanitizer. Their other checks trap, and need no library.
  # They do form pointers outside x, but never follow them.
  string(JOIN " " kernel_flags "" -O1 -fsanitize=address,undefined -fsanitize-trap=undefined
    -fno-sanitize=pointer-overflow -mllvm -asan-globals=0 -mllvm -asan-instrumentation-with-call-threshold=0)
endif()

include(cmake/generated_sources.cmake)

# The code generator is a library of its own, because the build runs it to write the prebuilt kernels.
file(GLOB_RECURSE codegen_sources CONFIGURE_DEPENDS base/*.c matrix/*.c codegen/*.c)
list(FILTER codegen_sources EXCLUDE REGEX "_main\\.c$")
add_library(spmv_jit_codegen STATIC ${codegen_sources} ${generated_for_codegen})
target_link_libraries(spmv_jit_codegen PUBLIC spmv_jit_settings PkgConfig::SPMV_JIT_LIBRARIES
  Threads::Threads ${CMAKE_DL_LIBS} m)
include(cmake/prebuilt.cmake)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS files/*.c jit/*.c multigrid/*.c runtime/*.c solvers/*.c formulas/*.c)
list(FILTER core_sources EXCLUDE REGEX "_plugin\\.c$")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_source_files_properties(formulas/vector_call.c PROPERTIES COMPILE_OPTIONS -mavx2)
  # Otherwise GCC clears each request with "rep stos", which takes as long as a tiny product.
  set_source_files_properties(runtime/calls/apply.c runtime/backends/cpu.c PROPERTIES COMPILE_OPTIONS -mtune=skylake)
endif()

# The tool, tests and benchmark link the objects themselves, since they use more than is exported.
add_library(spmv_jit_objects OBJECT ${core_sources} ${generated_for_runtime})
target_compile_definitions(spmv_jit_objects PRIVATE SPMV_JIT_KERNEL_FLAGS="${kernel_flags}"
  SPMV_JIT_PLUGINS_FROM_PROGRAMS="../${CMAKE_INSTALL_LIBDIR}/spmv-jit")
target_link_libraries(spmv_jit_objects PUBLIC spmv_jit_codegen spmv_jit_prebuilt)

add_library(spmv_jit SHARED)
add_library(spmv_jit::spmv_jit ALIAS spmv_jit)
target_link_libraries(spmv_jit PRIVATE spmv_jit_objects)
target_include_directories(spmv_jit INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# Fork handlers and worker threads outlive a dlclose, so the library must too.
target_link_options(spmv_jit PRIVATE LINKER:-z,nodelete)
set_target_properties(spmv_jit PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

include(cmake/plugins.cmake)

# The reader of tables is the tool's, but the tests and the fuzzer link it too.
file(GLOB table_sources CONFIGURE_DEPENDS cli/tables/*.c)
add_library(spmv_jit_tables STATIC ${table_sources})
target_link_libraries(spmv_jit_tables PRIVATE spmv_jit_codegen)

file(GLOB tool_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(spmv-jit ${tool_sources})
add_executable(spmv_jit::tool ALIAS spmv-jit)
target_link_libraries(spmv-jit PRIVATE spmv_jit_tables spmv_jit_objects PkgConfig::SPMV_JIT_JANSSON)
set_target_properties(spmv-jit PROPERTIES EXPORT_NAME tool)

include(bindings/find.cmake)
add_subdirectory(bindings)

include(cmake/spmv_jit_add_kernel.cmake)
if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  include(cmake/package.cmake)
endif()

if(SPMV_JIT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
if(SPMV_JIT_BENCH)
  add_subdirectory(bench)
endif()
