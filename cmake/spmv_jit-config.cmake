# find_package(spmv_jit) gives the targets spmv_jit::spmv_jit and spmv_jit::tool, and the function
# spmv_jit_add_kernel.
include(${CMAKE_CURRENT_LIST_DIR}/spmv_jit_targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/spmv_jit_add_kernel.cmake)
