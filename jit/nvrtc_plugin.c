/* The plug-in that compiles CUDA with NVRTC. It needs neither a driver nor a GPU. */
#include "jit/plugin.h"

#include <dlfcn.h>
#include <limits.h>
#include <nvrtc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int version(void) {
  int major = 0, minor = 0;
  return nvrtcVersion(&major, &minor) == NVRTC_SUCCESS ? 100 * major + minor : 0;
}

/* NVRTC opens libnvrtc-builtins by its name alone, which fails if the toolkit is not on the
 * loader's path. The loader first looks among the libraries that are already open, so this opens
 * the copy beside NVRTC, and keeps it open. If there is none, NVRTC's own search may still succeed.
 */
static void open_builtins(void) {
  Dl_info nvrtc;
  char folder[PATH_MAX], path[PATH_MAX + 64];
  if (!dladdr((void *)nvrtcVersion, &nvrtc) || !realpath(nvrtc.dli_fname, folder))
    return;
  *strrchr(folder, '/') = '\0';
  snprintf(path, sizeof path, "%s/libnvrtc-builtins.so.%d.%d", folder, version() / 100,
           version() % 100);
  dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

/* Copies the first line of the log that reports an error, or else NVRTC's name for the result. */
static void explain(nvrtcProgram program, nvrtcResult result, char message[MESSAGE_BYTES]) {
  size_t size = 0;
  char *log = program && nvrtcGetProgramLogSize(program, &size) == NVRTC_SUCCESS
                  ? calloc(size + 1, 1)
                  : NULL;
  if (log)
    nvrtcGetProgramLog(program, log);
  const char *error = log ? strstr(log, "error") : NULL;
  while (error && error > log && error[-1] != '\n')
    error--;
  if (!error)
    error = nvrtcGetErrorString(result);
  snprintf(message, MESSAGE_BYTES, "%.*s", (int)strcspn(error, "\n"), error);
  free(log);
}

static void *compile(const char *source, const char *const *flags, int count, size_t *size,
                     char message[MESSAGE_BYTES]) {
  nvrtcProgram program = NULL;
  char *cubin = NULL;
  open_builtins();
  nvrtcResult result = nvrtcCreateProgram(&program, source, "kernel.cu", 0, NULL, NULL);
  if (!result)
    result = nvrtcCompileProgram(program, count, flags);
  if (!result)
    result = nvrtcGetCUBINSize(program, size);
  /* There is no cubin for a virtual architecture. */
  const bool is_ptx = !result && *size == 0;
  if (is_ptx)
    result = nvrtcGetPTXSize(program, size);
  if (!result && !(cubin = malloc(*size + 1)))
    result = NVRTC_ERROR_OUT_OF_MEMORY;
  if (!result)
    result = is_ptx ? nvrtcGetPTX(program, cubin) : nvrtcGetCUBIN(program, cubin);
  if (result) {
    explain(program, result, message);
    free(cubin);
    cubin = NULL;
  }
  if (program)
    nvrtcDestroyProgram(&program);
  return cubin;
}

static int architectures(int *list, int most) {
  int count = 0;
  return nvrtcGetNumSupportedArchs(&count) == NVRTC_SUCCESS && count <= most &&
                 nvrtcGetSupportedArchs(list) == NVRTC_SUCCESS
             ? count
             : 0;
}

__attribute__((visibility("default")))
const struct nvrtc_plugin spmv_jit_plugin = {SPMV_JIT_VERSION, version, architectures, compile};
