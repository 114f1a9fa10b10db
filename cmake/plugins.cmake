# The plug-ins, which keep libarchive, zlib, LLVM, CUDA, LAPACK and KLU out of the core library. The first
# is always built, and each of the others is built if its library is found.

# Any program that uses the core's objects needs the plug-ins too. They hang on a custom target,
# because Ninja would not wait for a library that an object library names directly.
add_custom_target(spmv_jit_plugins)
add_dependencies(spmv_jit_objects spmv_jit_plugins)

function(spmv_jit_add_plugin name)
  add_library(spmv_jit_${name} MODULE ${ARGN})
  target_link_libraries(spmv_jit_${name} PRIVATE spmv_jit_settings)
  set_target_properties(spmv_jit_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/spmv-jit INSTALL_RPATH_USE_LINK_PATH ON)
  add_dependencies(spmv_jit_plugins spmv_jit_${name})
  install(TARGETS spmv_jit_${name} DESTINATION ${CMAKE_INSTALL_LIBDIR}/spmv-jit)
endfunction()

# Compressed files and archives.
spmv_jit_add_plugin(unpack files/unpack_plugin.c files/stream_plugin.c)
target_link_libraries(spmv_jit_unpack PRIVATE PkgConfig::SPMV_JIT_UNPACK)

# The shared libarchive brings in libxml2 and ICU, which would be most of the GPU bundle's size.
option(SPMV_JIT_STATIC_LIBARCHIVE "Link libarchive statically" OFF)
if(SPMV_JIT_STATIC_LIBARCHIVE)
  list(FILTER SPMV_JIT_UNPACK_STATIC_LIBRARIES EXCLUDE REGEX "^archive$")
  set_target_properties(PkgConfig::SPMV_JIT_UNPACK PROPERTIES INTERFACE_LINK_LIBRARIES
    "-Wl,--as-needed,--exclude-libs=ALL;-l:libarchive.a;${SPMV_JIT_UNPACK_STATIC_LIBRARIES}")
endif()

# One linker for each LLVM; the newest that loads is used. llvm-config is asked directly, because
# LLVM's CMake package can be found only once, and wants C++.
set(SPMV_JIT_LLVM_CONFIGS "" CACHE STRING "The llvm-config programs to build for; by default, all found")
set(llvm_configs ${SPMV_JIT_LLVM_CONFIGS})
if(NOT llvm_configs)
  file(GLOB llvm_configs /usr/lib/llvm-*/bin/llvm-config)
  find_program(llvm_on_path llvm-config NO_CACHE)
  if(llvm_on_path)
    list(APPEND llvm_configs ${llvm_on_path})
  endif()
endif()

set(llvm_versions "")
foreach(config IN LISTS llvm_configs)
  execute_process(COMMAND ${config} --version --includedir --libdir OUTPUT_VARIABLE answers)
  if(NOT answers MATCHES "^([0-9]+)[^\n]*\n([^\n]*)\n([^\n]*)")
    continue()
  endif()
  set(version ${CMAKE_MATCH_1})
  set(headers ${CMAKE_MATCH_2})
  unset(library)
  find_library(library NAMES LLVM-${version} LLVM PATHS ${CMAKE_MATCH_3} NO_DEFAULT_PATH NO_CACHE)
  if(version GREATER_EQUAL 14 AND library AND EXISTS ${headers}/llvm-c/LLJIT.h AND NOT version IN_LIST llvm_versions)
    list(APPEND llvm_versions ${version})
    if(SKBUILD)
      # A wheel may be installed anywhere, so its linker looks for an LLVM when it is loaded.
      spmv_jit_add_plugin(orc-any jit/orc_plugin.c)
      target_include_directories(spmv_jit_orc-any SYSTEM PRIVATE ${headers})
      target_compile_definitions(spmv_jit_orc-any PRIVATE ANY_LLVM)
      break()
    endif()
    spmv_jit_add_plugin(orc-${version} jit/orc_plugin.c)
    target_include_directories(spmv_jit_orc-${version} SYSTEM PRIVATE ${headers})
    target_link_libraries(spmv_jit_orc-${version} PRIVATE ${library})
  endif()
endforeach()
if(llvm_versions)
  message(STATUS "spmv-jit: linking kernels with LLVM ${llvm_versions}")
else()
  message(WARNING "spmv-jit: no LLVM 14 or later (llvm-dev) was found, so only the prebuilt kernels can run")
endif()

# The driver and NVRTC are separate plug-ins, so that each works without the other.
option(SPMV_JIT_CUDA "Build the CUDA plug-ins, if the toolkit is found" ON)
if(SPMV_JIT_CUDA)
  find_package(CUDAToolkit QUIET)
endif()
if(SPMV_JIT_CUDA AND TARGET CUDA::cuda_driver AND EXISTS "${CUDA_nvrtc_LIBRARY}")
  set(have_cuda ON)
  message(STATUS "spmv-jit: building for CUDA ${CUDAToolkit_VERSION}")
  spmv_jit_add_plugin(cuda jit/cuda_plugin.c)
  spmv_jit_add_plugin(nvrtc jit/nvrtc_plugin.c)
  target_include_directories(spmv_jit_nvrtc SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(spmv_jit_nvrtc PRIVATE ${CUDA_nvrtc_LIBRARY} ${CMAKE_DL_LIBS})
  # This may link against the toolkit's stub, whose folder must not be searched at run time.
  target_link_libraries(spmv_jit_cuda PRIVATE CUDA::cuda_driver)
  set_target_properties(spmv_jit_cuda PROPERTIES SKIP_BUILD_RPATH ON INSTALL_RPATH_USE_LINK_PATH OFF)
  if(EXISTS "${CUDA_cublas_LIBRARY}")
    spmv_jit_add_plugin(cublas solvers/direct/cublas_plugin.c)
    target_include_directories(spmv_jit_cublas SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
    target_link_libraries(spmv_jit_cublas PRIVATE ${CUDA_cublas_LIBRARY})
  endif()
endif()

find_library(SPMV_JIT_LAPACK NAMES lapack openblas)
if(SPMV_JIT_LAPACK)
  spmv_jit_add_plugin(lapack solvers/direct/lapack_plugin.c)
  target_link_libraries(spmv_jit_lapack PRIVATE ${SPMV_JIT_LAPACK})
else()
  message(STATUS "spmv-jit: no LAPACK was found, so d4-direct will not run on the CPU")
endif()

find_path(SPMV_JIT_KLU_INCLUDE klu.h PATH_SUFFIXES suitesparse)
find_library(SPMV_JIT_KLU klu)
if(SPMV_JIT_KLU AND SPMV_JIT_KLU_INCLUDE)
  spmv_jit_add_plugin(klu solvers/direct/klu_plugin.c)
  target_include_directories(spmv_jit_klu SYSTEM PRIVATE ${SPMV_JIT_KLU_INCLUDE})
  target_link_libraries(spmv_jit_klu PRIVATE ${SPMV_JIT_KLU})
else()
  message(WARNING "spmv-jit: no KLU (libsuitesparse-dev) was found, so a solver has no sparse LU to fall back on")
endif()
