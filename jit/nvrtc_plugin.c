/* The GPU's compiler plug-in: NVRTC. It needs neither a driver nor a GPU. */
#include "jit/plugin.h"

#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int version(void) {
  int major = 0, minor = 0;
  return nvrtcVersion(&major, &minor) == NVRTC_SUCCESS ? 100 * major + minor : 0;
}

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
  nvrtcResult result = nvrtcCreateProgram(&program, source, "kernel.cu", 0, NULL, NULL);
  if (!result)
    result = nvrtcCompileProgram(program, count, flags);
  if (!result)
    result = nvrtcGetCUBINSize(program, size);
  if (!result)
    result =
        (cubin = malloc(*size + 1)) ? nvrtcGetCUBIN(program, cubin) : NVRTC_ERROR_OUT_OF_MEMORY;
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
