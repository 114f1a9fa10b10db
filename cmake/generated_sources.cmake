# Sources that the build writes: the templates as text, and the code that the library has for each
# type of value.
set(generated ${PROJECT_BINARY_DIR}/generated)

# read_as_literal(PATH VARIABLE) gives a file's bytes as they are written inside a C string.
macro(read_as_literal path variable)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" ${variable} "${hex}")
endmacro()

file(GLOB_RECURSE templates CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/templates templates/*)
set(rows "")
foreach(path IN LISTS templates)
  read_as_literal(templates/${path} escaped)
  string(APPEND rows "  {\"${path}\", \"${escaped}\"},\n")
endforeach()
file(GENERATE OUTPUT ${generated}/templates.c CONTENT
  "#include \"codegen/emit.h\"\nconst struct template_file template_files[] = {\n${rows}  {0}};\n")

# for_each_type(SOURCES TABLE HEADER DECLARATION [IN_DOUBLE]) includes HEADER_of_type.h once for each
# type's flags, and defines a table of what those define. It adds the files to the list SOURCES.
# Under IN_DOUBLE, the table gives a float type the code for its double type.
function(for_each_type sources table header declaration)
  set(files ${generated}/${table}.c)
  foreach(flags RANGE 3)
    if(ARGN AND flags MATCHES "1|3")
      list(GET names -1 wide)
      list(APPEND names ${wide})
      continue()
    endif()
    list(APPEND names ${table}_${flags})
    list(APPEND files ${generated}/${table}_${flags}.c)
    file(GENERATE OUTPUT ${generated}/${table}_${flags}.c CONTENT
      "#define FLAGS ${flags}\n#define NAME ${table}_${flags}\n#include \"${header}_of_type.h\"\n")
  endforeach()
  list(JOIN names ", " declared)
  list(JOIN names ", &" listed)
  file(GENERATE OUTPUT ${generated}/${table}.c CONTENT "#include \"${header}.h\"
extern ${declaration} ${declared};\n${declaration} *const ${table}[] = {&${listed}};\n")
  set(${sources} ${${sources}} ${files} PARENT_SCOPE)
endfunction()

set(generated_for_codegen ${generated}/templates.c)
for_each_type(generated_for_codegen spmv_phases codegen/operations/spmv_phases "const struct spmv_phases")
for_each_type(generated_for_codegen factorings matrix/factors "const struct factoring")
for_each_type(generated_for_codegen dense_inversions matrix/pseudoinverse dense_inversion IN_DOUBLE)
for_each_type(generated_for_runtime level_functions multigrid/level "const struct level_functions" IN_DOUBLE)
for_each_type(generated_for_runtime relaxation_functions multigrid/relaxation "const struct relaxation_functions")
for_each_type(generated_for_runtime lane_functions multigrid/lanes "const struct relaxation_functions")
for_each_type(generated_for_codegen multipliers matrix/multiply "const struct multiplier")
for_each_type(generated_for_runtime sddmm_ranges matrix/sddmm range_body)
for_each_type(generated_for_runtime scatterings runtime/operators/scatter scattering)
for_each_type(generated_for_runtime copying_functions runtime/backends/copying copying_function)
for_each_type(generated_for_runtime interpreters formulas/interpreter "const struct interpreter")
for_each_type(generated_for_runtime tile_kernels runtime/tiles/kernels "const struct tile_kernels")
# These are written in vectors already, and are used only on a CPU that has these instructions.
set(tile_flags -ffp-contract=fast -fno-tree-vectorize)
if(NOT SPMV_JIT_SANITIZE)
  list(APPEND tile_flags -O2)
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND tile_flags -mavx2 -mfma)
endif()
foreach(flags RANGE 3)
  set_source_files_properties(${generated}/tile_kernels_${flags}.c PROPERTIES COMPILE_OPTIONS "${tile_flags}")
endforeach()
# Otherwise the loops that compare or take square roots are not vectorised. A formula masks all traps.
foreach(flags RANGE 3)
  set_source_files_properties(${generated}/interpreters_${flags}.c PROPERTIES COMPILE_OPTIONS "-fno-trapping-math;-fno-math-errno;-funroll-loops")
  # Multigrid says which of its loops to unroll, and is several times slower to compile at -O3.
  set_source_files_properties(${generated}/level_functions_${flags}.c ${generated}/relaxation_functions_${flags}.c
    PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
endforeach()

# The passes, as runtime/backends/passes.h explains: their list, their text for a GPU, and their
# loops for the CPU.
file(GLOB_RECURSE pass_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} runtime/*_passes.h solvers/*_passes.h)
set(names "")
set(includes "")
set(text "")
foreach(path IN LISTS pass_files)
  file(STRINGS ${path} heads REGEX "^INLINE struct sums [a-z_]+_at\\(")
  file(STRINGS ${path} hooks REGEX "^INLINE int [a-z_]+_begin\\(")
  if(hooks MATCHES "int ([a-z_]+)_begin")
    set(hooks ${CMAKE_MATCH_1})
  else()
    set(hooks plain)
  endif()
  list(TRANSFORM heads REPLACE "^INLINE struct sums ([a-z_]+)_at.*" " X(\\1, ${hooks})")
  string(APPEND names ${heads})
  string(APPEND includes "#include \"${path}\"\n")
  read_as_literal(${path} escaped)
  string(APPEND text "${escaped}")
endforeach()
file(GENERATE OUTPUT ${generated}/include/pass_list.h CONTENT "#define FOR_EACH_PASS(X)${names}\n")
file(GENERATE OUTPUT ${generated}/pass_source.c CONTENT "const char pass_source[] = \"${text}\";\n")
list(APPEND generated_for_runtime ${generated}/pass_source.c)
foreach(flags RANGE 3)
  set(source ${generated}/passes_${flags}.c)
  file(GENERATE OUTPUT ${source} CONTENT
    "#define FLAGS ${flags}\n#include \"runtime/backends/passes_of_type.h\"\n${includes}FOR_EACH_PASS(PASS_LOOP)\n")
  list(APPEND generated_for_runtime ${source})
endforeach()
target_include_directories(spmv_jit_settings INTERFACE ${generated}/include)

# The quick build and the sanitizers' run only here, so they need only this machine's form of each loop.
if((quick OR SPMV_JIT_SANITIZE MATCHES "address|fuzzer") AND NOT CMAKE_CROSSCOMPILING AND EXISTS /proc/cpuinfo)
  file(STRINGS /proc/cpuinfo has_avx2 REGEX "^flags.* avx2" LIMIT_COUNT 1)
  set_source_files_properties(${generated_for_codegen} ${generated_for_runtime} PROPERTIES
    COMPILE_DEFINITIONS $<$<BOOL:${has_avx2}>:SPMV_JIT_HAS_AVX2>)
endif()
# The fuzzers spend their time in the parsers, and optimising these loops would be most of their build.
if(SPMV_JIT_SANITIZE STREQUAL fuzzer)
  set_property(SOURCE ${generated_for_codegen} ${generated_for_runtime} APPEND PROPERTY COMPILE_OPTIONS -O0)
endif()
