# Sources that the build writes: the templates as text, and the code that the library has for each
# type of value.
set(generated ${PROJECT_BINARY_DIR}/generated)

file(GLOB_RECURSE templates CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/templates templates/*)
set(rows "")
foreach(path IN LISTS templates)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS templates/${path})
  file(READ templates/${path} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND rows "  {\"${path}\", \"${escaped}\"},\n")
endforeach()
file(GENERATE OUTPUT ${generated}/templates.c CONTENT
  "#include \"codegen/emit.h\"\nconst struct template_file template_files[] = {\n${rows}  {0}};\n")

# for_each_type(SOURCES TABLE HEADER DECLARATION) includes HEADER_of_type.h once for each
# type's flags, and defines a table of what those define. It adds the files to the list SOURCES.
function(for_each_type sources table header declaration)
  set(files ${generated}/${table}.c)
  foreach(flags RANGE 3)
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
for_each_type(generated_for_codegen spmv_steps codegen/operations/spmv_steps "const struct spmv_steps")
for_each_type(generated_for_codegen factorings matrix/factors "const struct factoring")
for_each_type(generated_for_codegen dense_inversions matrix/pseudoinverse dense_inversion)
for_each_type(generated_for_runtime vector_op_functions runtime/backends/vector_ops vector_op_function)
for_each_type(generated_for_runtime copying_functions runtime/backends/copying copying_function)
