# cpack makes a .deb. Its dependencies are named here, since dpkg-shlibdeps would demand every
# plug-in's library, and CUDA, LAPACK and all but one LLVM are optional.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME spmv-jit)
set(CPACK_PACKAGE_CONTACT "The spmv-jit authors")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
execute_process(COMMAND getconf GNU_LIBC_VERSION OUTPUT_VARIABLE glibc)
string(REGEX MATCH "[0-9.]+" glibc "${glibc}")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${glibc}), libarchive13, zlib1g, libxxhash0, libjansson4")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libopenblas0 | liblapack3")
if(llvm_versions)
  list(SORT llvm_versions COMPARE NATURAL ORDER DESCENDING)
  list(TRANSFORM llvm_versions PREPEND clang- OUTPUT_VARIABLE clangs)
  list(JOIN clangs " | " clangs)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", ${clangs}") # each brings its own libLLVM
endif()
# The package is unpacked in /usr, and the linker's cache must learn of the library.
file(WRITE ${PROJECT_BINARY_DIR}/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/triggers)
include(CPack)
