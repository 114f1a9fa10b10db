# The kernels that come with the library. A small program writes the source of each from its recipe,
# with the same code generator that the JIT uses.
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

# prebuild(OPERATION FLAGS TABLE-SIZE OPTION...)
function(prebuild operation flags table_size)
  string(MAKE_C_IDENTIFIER "prebuilt_${operation}_${flags}_${table_size}_${ARGN}" name)
  list(JOIN ARGN " " options)
  set(source ${generated}/${name}.c)
  add_custom_command(OUTPUT ${source} VERBATIM COMMENT "Writing ${name}.c" DEPENDS spmv_jit_prebuild
    COMMAND spmv_jit_prebuild ${source} ${name} ${operation} ${flags} ${table_size} "${options}")
  set(sanitized OFF)
  if(SPMV_JIT_SANITIZE STREQUAL address AND flags EQUAL 0 AND options MATCHES "simd=(avx2|neon)"
     AND (options MATCHES "encoding=plain" OR NOT options MATCHES "encoding=|runs streams"))
    set(sanitized ON)
  endif()
  if(SPMV_JIT_PREBUILT_CLANG AND NOT sanitized AND NOT CMAKE_CROSSCOMPILING AND NOT "reproducible=yes" IN_LIST ARGN)
    # The command names no folder, so that a compiler cache serves every build tree.
    add_custom_command(OUTPUT ${source}.o VERBATIM COMMENT "Building ${name}.c" DEPENDS ${source}
      WORKING_DIRECTORY ${generated}
      COMMAND ${CMAKE_C_COMPILER_LAUNCHER} ${SPMV_JIT_PREBUILT_CLANG} -std=c11 -O1 -DINLINE=static -mllvm -inline-threshold=100000 -fno-vectorize
        -fno-slp-vectorize -fno-unroll-loops -ffp-contract=off -fPIC -fvisibility=hidden -w -c ${name}.c -o ${name}.c.o)
    set(source ${source}.o)
  elseif(SPMV_JIT_SANITIZE)
    set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "-O1;-g1")
  else()
    set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS "-O2;-falign-loops=32")
  endif()
  set(prebuilt_names ${prebuilt_names} ${name} PARENT_SCOPE)
  set(prebuilt_sources ${prebuilt_sources} ${source} PARENT_SCOPE)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(baseline neon)
  set(full_sets neon)
else()
  set(baseline sse2)
  set(full_sets avx2 avx512)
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

# The kernels for a block of vectors. AVX2's serve AVX-512 too. Real values with 32-bit indices have
# them for each format, and for each width that fills a vector of lanes.
list(GET full_sets 0 fusing)
foreach(flags RANGE 2 15)
  prebuild(spmm ${flags} 0 strategy=csr simd=${fusing})
endforeach()
foreach(flags RANGE 1)
  prebuild(spmm ${flags} 0 strategy=stencil coefficients=constant simd=${fusing})
  foreach(vectors 2 4 8)
    if(vectors LESS 8 OR flags EQUAL 1)
      prebuild(spmm ${flags} 0 strategy=csr vectors=${vectors} simd=${fusing})
      prebuild(spmm ${flags} 0 strategy=bsr block=2 vectors=${vectors} simd=${fusing})
      prebuild(spmm ${flags} 0 strategy=bsr block=3 vectors=${vectors} simd=${fusing})
      prebuild(spmm ${flags} 0 strategy=stencil coefficients=stored vectors=${vectors} simd=${fusing})
    endif()
  endforeach()
endforeach()

# The kernels for packed matrices. The one for `runs` also serves `sliced` and `stencil`. Every type
# and instruction set has those for plain values, and double and float have the other encodings too,
# except on x86's baseline. Flags 0 to 3 are double, float, complex double and complex float.
set(instruction_sets ${baseline} ${full_sets})
list(REMOVE_DUPLICATES instruction_sets)
foreach(simd IN LISTS instruction_sets)
  foreach(flags RANGE 3)
    set(encodings plain)
    if(flags LESS 2 AND simd IN_LIST full_sets)
      list(APPEND encodings byte table)
      if(flags EQUAL 0)
        list(APPEND encodings float)
      endif()
      foreach(encoding constant by-column by-row)
        prebuild(spmv ${flags} 0 strategy=runs encoding=${encoding} simd=${simd})
      endforeach()
      if(flags EQUAL 0)
        prebuild(spmv 0 0 strategy=runs streams=2 encoding=float simd=${simd})
      endif()
      if(NOT simd STREQUAL neon)
        prebuild(spmv ${flags} 1 strategy=runs encoding=table simd=${simd})
      endif()
      if(simd STREQUAL avx512)
        prebuild(spmv ${flags} 0 strategy=runs padding=skipped simd=${simd})
      endif()
    endif()
    # The kernel for two streams serves any number of them.
    if(simd IN_LIST full_sets)
      prebuild(spmv ${flags} 0 strategy=runs streams=2 simd=${simd})
    endif()
    foreach(encoding IN LISTS encodings)
      prebuild(spmv ${flags} 256 strategy=runs encoding=${encoding} simd=${simd})
    endforeach()
    prebuild(spmv ${flags} 0 strategy=stencil remainder=listed simd=${simd})
    foreach(side RANGE 2 6)
      set(blocks strategy=bsr block=${side} simd=${simd})
      if(NOT simd IN_LIST full_sets)
        break()
      endif()
      prebuild(spmv ${flags} 0 ${blocks})
      prebuild(spmv ${flags} 0 ${blocks} streams=2)
      # The next are for large matrices, with the usual unknowns of a node in mechanics.
      if(flags LESS 2 AND side MATCHES "2|3|6")
        prebuild(spmv ${flags} 0 ${blocks} streams=2 mirror=on)
      endif()
      if(flags EQUAL 0 AND side MATCHES "2|3|6")
        prebuild(spmv 0 0 ${blocks} streams=2 encoding=float)
        prebuild(spmv 0 0 ${blocks} streams=2 encoding=float mirror=on)
      endif()
    endforeach()
  endforeach()
endforeach()

# The kernels for triangular solves. AVX2's serve AVX-512 too.
set(sweep_sets ${baseline} ${fusing})
list(REMOVE_DUPLICATES sweep_sets)
foreach(strategy sliced stencil)
  foreach(simd IN LISTS sweep_sets)
    foreach(flags RANGE 3)
      prebuild(trsv ${flags} 0 strategy=${strategy} simd=${simd})
    endforeach()
  endforeach()
  prebuild(trsv 0 0 strategy=${strategy} encoding=float simd=${fusing})
  prebuild(trsv 0 0 strategy=${strategy} encoding=byte simd=${fusing})
endforeach()

list(JOIN prebuilt_names ", " declared)
list(JOIN prebuilt_names ", &" listed)
file(GENERATE OUTPUT ${generated}/prebuilt.c CONTENT "#include \"runtime/backends/prebuilt.h\"
extern const struct prebuilt_kernel ${declared};
const struct prebuilt_kernel *const prebuilt_kernels[] = {&${listed}, 0};\n")

add_library(spmv_jit_prebuilt STATIC ${prebuilt_sources})
target_link_libraries(spmv_jit_prebuilt PRIVATE spmv_jit_settings m)
