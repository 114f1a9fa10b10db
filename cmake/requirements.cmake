# Finds what the build cannot do without. If anything is missing, one message names all of it, and
# says how to install it.
set(missing "")
set(from_apt "")
set(from_dnf "")

macro(note_missing what debian fedora)
  list(APPEND missing "${what}")
  string(APPEND from_apt " ${debian}")
  string(APPEND from_dnf " ${fedora}")
endmacro()

# Without pkg-config nothing can be looked for, so every library is then named.
macro(find_module prefix module debian fedora)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${prefix} QUIET IMPORTED_TARGET ${module})
  endif()
  if(NOT ${prefix}_FOUND)
    note_missing("${module}" "${debian}" "${fedora}")
  endif()
endmacro()

include(CheckLanguage)
check_language(C)
if(CMAKE_C_COMPILER)
  enable_language(C)
else()
  unset(CMAKE_C_COMPILER CACHE)
  note_missing("a C compiler" "gcc libc6-dev" gcc)
endif()

find_package(PkgConfig QUIET)
if(NOT PKG_CONFIG_FOUND)
  note_missing(pkg-config pkg-config pkgconf-pkg-config)
endif()
find_module(SPMV_JIT_LIBRARIES libxxhash libxxhash-dev xxhash-devel)
find_module(SPMV_JIT_JANSSON jansson libjansson-dev jansson-devel)
find_module(SPMV_JIT_UNPACK "libarchive;zlib" "libarchive-dev zlib1g-dev" "libarchive-devel zlib-devel")

if(SPMV_JIT_PYTHON)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
  if(NOT Python_FOUND)
    note_missing("the headers of Python 3.10 or later" python3-dev python3-devel)
  endif()
endif()

if(missing)
  list(JOIN missing ", " missing)
  message(FATAL_ERROR "spmv-jit cannot find ${missing}. On Debian or Ubuntu, run\n"
    "    sudo apt-get install${from_apt}\nand on Fedora, run\n    sudo dnf install${from_dnf}\n"
    "To compile kernels at run time, add clang and llvm-dev (llvm-devel on Fedora).")
endif()
find_package(Threads REQUIRED)
