# The kernels that come with the library. The strategies list them, and a small program writes their
# source, with the same code generator that the JIT uses. It writes a file for each group of kernels
# and instruction set; codegen/prebuild_main.c says what the groups are.
add_executable(spmv_jit_prebuild codegen/prebuild_main.c)
target_link_libraries(spmv_jit_prebuild PRIVATE spmv_jit_codegen)
set_target_properties(spmv_jit_prebuild PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${generated})

set(prebuilt_names "")
set(prebuilt_sources ${generated}/prebuilt.c)

# Clang makes these kernels in a third of GCC's time, so it is used if it is here. Both give the same
# bits. A sanitizer sees only into those from the compiler that builds the rest, which is slow. So that
# is used for the built-in kernels, and under AddressSanitizer for plain doubles in one instruction set.
find_program(SPMV_JIT_PREBUILT_CLANG NAMES clang-22 clang-21 clang-20 clang-19 clang-18 clang-17 clang-16
  clang-15 clang-14 DOC "The Clang that compiles the prebuilt kernels, or OFF for the C compiler")

function(prebuild simd group)
  string(MAKE_C_IDENTIFIER "prebuilt_${simd}_${group}" name)
  set(source ${generated}/${name}.c)
  add_custom_command(OUTPUT ${source} VERBATIM COMMENT "Writing ${name}.c" DEPENDS spmv_jit_prebuild
    COMMAND spmv_jit_prebuild ${source} ${name} ${simd} ${group} $<IF:$<BOOL:${quick}>,this,any>)
  set(sanitized OFF)
  if(group STREQUAL built-in OR (SPMV_JIT_SANITIZE STREQUAL address AND name MATCHES "(avx2|neon)_double"))
    set(sanitized ON)
  endif()
  if(SPMV_JIT_PREBUILT_CLANG AND NOT sanitized AND NOT CMAKE_CROSSCOMPILING)
    # The command names no folder, so that a compiler cache serves every build tree.
    add_custom_command(OUTPUT ${source}.o VERBATIM COMMENT "Building ${name}.c" DEPENDS ${source}
      WORKING_DIRECTORY ${generated}
      COMMAND ${CMAKE_C_COMPILER_LAUNCHER} ${SPMV_JIT_PREBUILT_CLANG} -std=c11 -O1 -DINLINE=static -mllvm -inline-threshold=100000 -fno-vectorize
        -fno-slp-vectorize -fno-unroll-loops -ffp-contract=off -fPIC -fvisibility=hidden -w -c ${name}.c -o ${name}.c.o)
    set(source ${source}.o)
  elseif(SPMV_JIT_SANITIZE)
    # Forced inlining would multiply the checks, and take thirty times as long to compile.
    set_source_files_properties(${source} PROPERTIES COMPILE_DEFINITIONS "INLINE=static inline")
  else()
    set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "-O2;-falign-loops=32")
  endif()
  set(prebuilt_names ${prebuilt_names} ${name} PARENT_SCOPE)
  set(prebuilt_sources ${prebuilt_sources} ${source} PARENT_SCOPE)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(instruction_sets neon)
else()
  set(instruction_sets sse2 avx2 avx512)
endif()

list(GET instruction_sets 0 lowest)
prebuild(${lowest} built-in)
foreach(simd IN LISTS instruction_sets)
  foreach(group other double float complex-double complex-float)
    prebuild(${simd} ${group})
  endforeach()
endforeach()

list(JOIN prebuilt_names "[], " declared)
list(JOIN prebuilt_names ", " listed)
file(GENERATE OUTPUT ${generated}/prebuilt.c CONTENT "#include \"runtime/backends/prebuilt.h\"
extern const struct prebuilt_kernel ${declared}[];
const struct prebuilt_kernel *const prebuilt_tables[] = {${listed}, 0};\n")

add_library(spmv_jit_prebuilt STATIC ${prebuilt_sources})
target_link_libraries(spmv_jit_prebuilt PRIVATE spmv_jit_settings m)
