# The kernels that come with the library. A small program writes the source of each from its recipe,
# with the same code generator that the JIT uses.
add_executable(spmv_jit_prebuild codegen/prebuild_main.c)
target_link_libraries(spmv_jit_prebuild PRIVATE spmv_jit_codegen)
set_target_properties(spmv_jit_prebuild PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${generated})

set(prebuilt_names "")
set(prebuilt_sources ${generated}/prebuilt.c)

# prebuild(OPERATION FLAGS TABLE-SIZE OPTION...)
function(prebuild operation flags table_size)
  string(MAKE_C_IDENTIFIER "prebuilt_${operation}_${flags}_${table_size}_${ARGN}" name)
  list(JOIN ARGN " " options)
  add_custom_command(OUTPUT ${generated}/${name}.c VERBATIM COMMENT "Writing ${name}.c"
    COMMAND spmv_jit_prebuild ${generated}/${name}.c ${name} ${operation} ${flags} ${table_size} "${options}"
    DEPENDS spmv_jit_prebuild)
  set_source_files_properties(${generated}/${name}.c PROPERTIES COMPILE_OPTIONS "-O2;-falign-loops=32")
  set(prebuilt_names ${prebuilt_names} ${name} PARENT_SCOPE)
  set(prebuilt_sources ${prebuilt_sources} ${generated}/${name}.c PARENT_SCOPE)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(baseline neon)
else()
  set(baseline sse2)
endif()

# The built-in kernels: plain CSR for each operation, type of value, and width of offset and index.
file(STRINGS codegen/operations/operation.h operations REGEX "define FOR_EACH_OPERATION")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS codegen/operations/operation.h)
string(REGEX MATCHALL "[a-z]+\\)" operations "${operations}")
list(TRANSFORM operations REPLACE "\\)" "")
foreach(operation IN LISTS operations)
  foreach(flags RANGE 15)
    prebuild(${operation} ${flags} 0 strategy=csr simd=${baseline} reproducible=yes)
  endforeach()
endforeach()

list(JOIN prebuilt_names ", " declared)
list(JOIN prebuilt_names ", &" listed)
file(GENERATE OUTPUT ${generated}/prebuilt.c CONTENT "#include \"runtime/backends/prebuilt.h\"
extern const struct prebuilt_kernel ${declared};
const struct prebuilt_kernel *const prebuilt_kernels[] = {&${listed}, 0};\n")
