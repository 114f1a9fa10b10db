# The extension holds the library itself, so a wheel needs no other copy. The plug-ins lie beside it.
file(GLOB sources CONFIGURE_DEPENDS core/*.c)
Python_add_library(spmv_jit_python MODULE WITH_SOABI ${sources})
target_link_libraries(spmv_jit_python PRIVATE spmv_jit_objects)
# Its calls stay its own, even if the process has also loaded libspmv_jit.so.
target_link_options(spmv_jit_python PRIVATE LINKER:-Bsymbolic-functions)
set_target_properties(spmv_jit_python PROPERTIES OUTPUT_NAME _core)
if(SKBUILD)
  install(TARGETS spmv_jit_python spmv-jit LIBRARY DESTINATION . RUNTIME DESTINATION bin)
endif()
