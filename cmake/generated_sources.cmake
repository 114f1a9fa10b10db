# Sources that the build writes: the templates as text, and the built-in kernels.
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
set(generated_sources ${generated}/templates.c ${generated}/built_in.c)

set(tables "#include \"runtime/backends/built_in.h\"\n")
foreach(traversal rows spmm)
  set(names "")
  foreach(flags RANGE 15)
    set(name built_in_${traversal}_${flags})
    list(APPEND names ${name})
    list(APPEND generated_sources ${generated}/${name}.c)
    file(GENERATE OUTPUT ${generated}/${name}.c CONTENT "#define FLAGS ${flags}
#define KERNEL_NAME ${name}
#define TRAVERSAL \"templates/cpu/${traversal}.h\"
#include \"runtime/backends/built_in_kernel.h\"\n")
    # Always optimised. GCC's vectoriser fuses complex products even when told not to contract.
    set_source_files_properties(${generated}/${name}.c PROPERTIES COMPILE_OPTIONS "-O2;-fno-tree-vectorize;-falign-loops=32")
  endforeach()
  list(JOIN names ", " names)
  string(APPEND tables "kernel_function ${names};\nkernel_function *const built_in_${traversal}[] = {${names}};\n")
endforeach()

foreach(flags RANGE 3)
  set(name built_in_pass_${flags})
  list(APPEND passes ${name})
  list(APPEND generated_sources ${generated}/${name}.c)
  file(GENERATE OUTPUT ${generated}/${name}.c CONTENT
    "#define FLAGS ${flags}\n#define KERNEL_NAME ${name}\n#include \"runtime/backends/built_in_vector_ops.h\"\n")
  set_source_files_properties(${generated}/${name}.c PROPERTIES COMPILE_OPTIONS -O2)
endforeach()
list(JOIN passes ", " passes)
string(APPEND tables "vector_op_function ${passes};\nvector_op_function *const built_in_vector_ops[] = {${passes}};\n")
file(GENERATE OUTPUT ${generated}/built_in.c CONTENT "${tables}")
