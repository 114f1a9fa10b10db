# ./dev run sets SPMV_JIT_QUICK, to build only what the tool needs on this machine: no bindings, and
# no kernels or loops for other instruction sets. The setting lasts for one configuration, so any
# other use of the same folder gets the whole library.
set(quick "${SPMV_JIT_QUICK}")
unset(SPMV_JIT_QUICK CACHE)

if(quick)
  set(SPMV_JIT_BINDINGS OFF)
  install(CODE "message(FATAL_ERROR \"./dev run built only what this machine needs. To install, first run\n\
    cmake ${PROJECT_BINARY_DIR} && cmake --build ${PROJECT_BINARY_DIR}\")" ALL_COMPONENTS)
endif()
