/* A double of NVRTC. Its "cubin" is the source built for the host, as a shared object. To plant a
 * fault, DOUBLE_REPLACE names some text of the source, and DOUBLE_WITH what to put in its place. */
#include <nvrtc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct _nvrtcProgram {   /* NOLINT(bugprone-reserved-identifier): the header's name */
  char *source, *output; /* the cubin, or else the log */
  size_t output_bytes;
};

nvrtcResult nvrtcVersion(int *major, int *minor) {
  *major = 99; /* so that the cache never takes its objects for real ones */
  *minor = 0;
  return NVRTC_SUCCESS;
}

/* These are among those of NVRTC 12.8. */
static const int architectures[] = {75, 80, 86, 87, 90, 100, 101, 120};
nvrtcResult nvrtcGetNumSupportedArchs(int *count) {
  return *count = sizeof architectures / sizeof *architectures, NVRTC_SUCCESS;
}
nvrtcResult nvrtcGetSupportedArchs(int *list) {
  return memcpy(list, architectures, sizeof architectures), NVRTC_SUCCESS;
}
const char *nvrtcGetErrorString(nvrtcResult result) {
  return result ? "the double refused" : "no error";
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name,
                               int headers, const char *const *texts, const char *const *names) {
  (void)name, (void)texts, (void)names;
  if (headers || !(*program = calloc(1, sizeof **program)))
    return NVRTC_ERROR_INVALID_INPUT;
  (*program)->source = strdup(source);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
  free((*program)->source);
  free((*program)->output);
  free(*program);
  *program = NULL;
  return NVRTC_SUCCESS;
}

static void write_source(FILE *file, const char *source) {
  const char *old = getenv("DOUBLE_REPLACE"), *found = old ? strstr(source, old) : NULL;
  if (old && !found)
    fputs("#error the text to replace is not there\n", file);
  if (found)
    fprintf(file, "%.*s%s", (int)(found - source), source, getenv("DOUBLE_WITH"));
  fputs(found ? found + strlen(old) : source, file);
  for (const char *at = source; (at = strstr(at, "\nKERNEL "));) {
    at += strlen("\nKERNEL ");
    fprintf(file, "EXPORT_KERNEL(%.*s)\n", (int)strcspn(at, "("), at);
  }
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char *const *options) {
  char path[] = "/tmp/nvrtc-double-XXXXXX", command[2048];
  bool fused = true;
  const char *architecture = "";
  for (int i = 0; i < count; i++) {
    fused &= strcmp(options[i], "-fmad=false") != 0;
    if (strncmp(options[i], "-arch=", strlen("-arch=")) == 0)
      architecture = strchr(options[i], '_') + 1;
  }
  int descriptor = mkstemp(path);
  if (descriptor < 0)
    return NVRTC_ERROR_INTERNAL_ERROR;
  close(descriptor);
  snprintf(command, sizeof command,
           "g++ -std=c++17 -O1 -w -shared -fPIC -nostdinc -nostdlib -fno-exceptions "
           "-fno-gnu-unique -march=native -fexpensive-optimizations -ffp-contract=%s "
           "-D__CUDA_ARCH__=%s0 " DOUBLE_FLAGS " -include '" DOUBLES_FOLDER
           "/threads.h' -include '" DOUBLES_FOLDER
           "/language.cuh' -x c++ - -o %s.so 2>%s && mv %s.so %s",
           fused ? "fast" : "off", architecture, path, path, path, path);
  FILE *compiler = popen(command, "w");
  if (compiler)
    write_source(compiler, program->source);
  bool built = compiler && pclose(compiler) == 0;
  FILE *result = fopen(path, "r"), *copy = open_memstream(&program->output, &program->output_bytes);
  for (int byte = 0; result && copy && (byte = getc(result)) != EOF;)
    putc(byte, copy);
  if (result)
    fclose(result);
  if (copy)
    fclose(copy);
  unlink(path);
  return built ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *size) {
  return *size = program->output_bytes, NVRTC_SUCCESS;
}
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *cubin) {
  return memcpy(cubin, program->output, program->output_bytes), NVRTC_SUCCESS;
}
nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t *size) {
  return nvrtcGetCUBINSize(program, size);
}
nvrtcResult nvrtcGetPTX(nvrtcProgram program, char *ptx) { return nvrtcGetCUBIN(program, ptx); }
nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *size) {
  return nvrtcGetCUBINSize(program, size);
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log) {
  return nvrtcGetCUBIN(program, log);
}
