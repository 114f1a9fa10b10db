/* Presents the NVRTC plug-in as a struct compiler. It makes cubins where it can, since PTX that is
 * newer than the driver would not load. */
#include "jit/compiler.h"
#include "jit/plugin.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_FLAGS = 16, MOST_ARCHITECTURES = 128 };

void nvrtc_flags(int capability, bool reproducible, struct buffer *flags) {
  buffer_print(flags, NVRTC_FLAGS_PREFIX "%d -std=c++17 -fmad=%s", capability,
               reproducible ? "false" : "true");
}

/* A GPU that NVRTC does not list gets a cubin for the first of its major version, since a later one
 * may be Tegra's, which runs nowhere else. Failing that it gets PTX, which the driver compiles. */
static spmv_status choose_architecture(const struct compiler *compiler, long wanted,
                                       char flag[32]) {
  const struct nvrtc_plugin *nvrtc = compiler->plugin;
  int list[MOST_ARCHITECTURES], count = nvrtc->architectures(list, MOST_ARCHITECTURES), best = 0;
  for (int i = 0; i < count; i++)
    best = list[i] <= wanted && list[i] > best ? list[i] : best;
  for (int i = 0; i < count && best != wanted; i++)
    best = list[i] / 10 == wanted / 10 && list[i] < best ? list[i] : best;
  snprintf(flag, 32, "-arch=%s_%d", best / 10 == wanted / 10 ? "sm" : "compute", best);
  if (best)
    return SPMV_OK;
  struct buffer known = {0};
  for (int i = 0; i < count; i++)
    buffer_print(&known, "%ssm_%d", i ? ", " : "", list[i]);
  record_failure(SPMV_ERROR_COMPILER, "%s cannot compile for sm_%ld; it knows %s", compiler->name,
                 wanted, buffer_text(&known));
  buffer_free(&known);
  return SPMV_ERROR_COMPILER;
}

static spmv_status compile(const struct compiler *compiler, const struct compilation *compilation,
                           struct buffer *object) {
  const struct nvrtc_plugin *nvrtc = compiler->plugin;
  char architecture[32], *others = NULL;
  const long wanted = strtol(compilation->flags + strlen(NVRTC_FLAGS_PREFIX), &others, 10);
  TRY(choose_architecture(compiler, wanted, architecture));
  /* Left to itself, NVRTC raises the process's stack limit, and from 12.9 keeps a cache. */
  char words[512], *rest = words, message[MESSAGE_BYTES];
  snprintf(words, sizeof words, "%s%s%s%s", architecture, others,
           nvrtc->nvrtc_version() >= 1200 ? " -modify-stack-limit=false" : "",
           nvrtc->nvrtc_version() >= 1209 ? " -no-cache" : "");
  const char *flags[MOST_FLAGS];
  int count = 0;
  while (rest && count < MOST_FLAGS)
    flags[count++] = strsep(&rest, " ");
  size_t size = 0;
  void *cubin = nvrtc->compile(compilation->code, flags, count, &size, message);
  if (!cubin)
    return FAIL(SPMV_ERROR_COMPILER, "%s failed: %s", compiler->name, message);
  buffer_append(object, cubin, size);
  free(cubin);
  return buffer_status(object);
}

spmv_status find_nvrtc(struct compiler *compiler) {
  const struct nvrtc_plugin *nvrtc = plugin_open("nvrtc.so", SPMV_ERROR_COMPILER);
  if (!nvrtc && spmv_last_status() == SPMV_ERROR_MEMORY)
    return SPMV_ERROR_MEMORY;
  if (!nvrtc)
    return FAIL(SPMV_ERROR_COMPILER,
                "NVRTC is missing (%s); install the CUDA toolkit and build spmv-jit again",
                spmv_last_error());
  snprintf(compiler->name, sizeof compiler->name, "NVRTC %d.%d", nvrtc->nvrtc_version() / 100,
           nvrtc->nvrtc_version() % 100);
  snprintf(compiler->identity, sizeof compiler->identity, "%s", compiler->name);
  compiler->compile = compile;
  compiler->plugin = nvrtc;
  return SPMV_OK;
}
