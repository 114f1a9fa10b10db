/* Plug-ins keep LLVM, CUDA, LAPACK and libarchive out of a process until they are needed. Each
 * exports one symbol. */
#ifndef SPMV_JIT_PLUGIN_H
#define SPMV_JIT_PLUGIN_H

#include "base/error.h"

#include <stddef.h>

/* That symbol is a table of functions, which begins with the library's version. */
#define PLUGIN_SYMBOL "spmv_jit_plugin"

/* Links objects into this process. The caller makes one call at a time. */
struct linker_plugin {
  const char *version, *description; /* The second is empty if it has found no LLVM. */
  /* Returns the symbol's address and a handle, or NULL and a message. */
  void *(*load)(const void *object, size_t size, const char *symbol, void **handle,
                char message[MESSAGE_BYTES]);
  void (*unload)(void *handle);
};

/* Compiles CUDA. The other plug-ins' tables are in jit/device.h, solvers/direct/band.h and
 * files/unpack.h. */
struct nvrtc_plugin {
  const char *version;
  int (*nvrtc_version)(void); /* 100 major + minor */
  int (*architectures)(int *list, int most);
  /* Returns a cubin, or else PTX, for the caller to free, or NULL and a message. */
  void *(*compile)(const char *source, const char *const *flags, int count, size_t *size,
                   char message[MESSAGE_BYTES]);
};

/* Opens the newest installed plug-in whose file matches a glob pattern, and returns its table. It
 * is never closed. If none can be opened, this returns NULL and records the cause with `status`. A
 * lack of memory or of descriptors is recorded as SPMV_ERROR_MEMORY instead, so that it is not
 * mistaken for a missing plug-in. */
const void *plugin_open(const char *pattern, spmv_status status);

#endif
