/* spmv-jit doctor: what this installation can do, and how to get what it lacks. */
#include "base/threads/threads.h"
#include "cli/command.h"
#include "files/generate.h"
#include "jit/cache.h"
#include "jit/plugin.h"
#include "runtime/calls/plan.h"

/* `found` is NULL if the part is missing, and then the last error says why and what to do. */
static bool report_part(json_t *parts, const char *part, const char *found) {
  json_t *row = report_row(parts);
  report_text(row, "part", part);
  report_truth(row, "works", found);
  report_text(row, "detail", found ? found : spmv_last_error());
  return found;
}

/* Makes a real plan, which takes a kernel all the way from source to loaded code. */
static const char *try_kernel(const char *options) {
  spmv_matrix *A = matrix_generate("laplace2d:16");
  struct options parsed = {0}; /* The user's defaults, such as jit=cached, could spoil the trial. */
  spmv_plan *plan = A && !options_parse(&parsed, options) ? plan_create(A, &parsed) : NULL;
  const char *outcome = plan ? "a trial kernel was compiled and loaded" : NULL;
  spmv_plan_free(plan);
  spmv_matrix_free(A);
  return outcome;
}

/* NVRTC can load and yet be unable to compile, so it is given an empty kernel. The kernel is for
 * the first architecture that NVRTC lists, so that no GPU is needed. */
static spmv_status try_nvrtc(struct compiler *nvrtc) {
  TRY(find_nvrtc(nvrtc));
  int architectures[128] = {0};
  ((const struct nvrtc_plugin *)nvrtc->plugin)
      ->architectures(architectures, COUNT_OF(architectures));
  struct buffer flags = {0}, cubin = {0};
  nvrtc_flags(architectures[0], false, &flags);
  spmv_status status = buffer_status(&flags);
  if (!status)
    status = nvrtc->compile(
        nvrtc, &(struct compilation){"__global__ void trial() {}\n", buffer_text(&flags)}, &cubin);
  buffer_free(&flags);
  buffer_free(&cubin);
  return status;
}

static spmv_status run(const struct invocation *invocation, json_t *report) {
  (void)invocation;
  struct target host = host_target();
  struct compiler clang;
  struct cache cache;
  report_text(report, "version", spmv_version());
  report_text(report, "target", host.name);
  report_count(report, "threads", usable_threads(0));
  report_count(report, "core_cache_bytes", host.core_cache);
  report_count(report, "shared_cache_bytes", host.shared_cache);

  json_t *parts = report_list(report, "parts");
  bool found = report_part(parts, "compiler", find_clang(&clang) ? NULL : clang.name);
  found &= report_part(parts, "linker", linker_description());
  if (!found)
    record_failure(SPMV_ERROR_COMPILER, "until both are found, products use the built-in kernel");
  report_part(parts, "jit", found ? try_kernel("jit=required cache=off") : NULL);
  report_part(parts, "cache", cache_open(&cache, false) ? NULL : cache.path);

  struct device_facts gpu;
  struct compiler nvrtc;
  found = report_part(parts, "gpu", start_driver() || driver->describe(-1, &gpu) ? NULL : gpu.name);
  found &= report_part(parts, "nvrtc", try_nvrtc(&nvrtc) ? NULL : nvrtc.name);
  if (found)
    report_part(parts, "gpu jit", try_kernel("device=cuda cache=off"));

  report_part(parts, "unpack",
              plugin_open("unpack.so", SPMV_ERROR_FILE)
                  ? "compressed files and archives can be read"
                  : NULL);
  report_part(parts, "sparse lu",
              plugin_open("klu.so", SPMV_ERROR_UNSUPPORTED) ? "KLU loads, for method=direct"
                                                            : NULL);

  json_t *list = report_list(report, "strategies");
  for (int i = 0; i < strategy_count; i++) {
    json_t *row = report_row(list);
    report_text(row, "name", strategies[i]->name);
    report_text(row, "device", device_names[strategies[i]->device]);
    report_text(row, "summary", strategies[i]->summary);
  }
  return SPMV_OK;
}

const struct command doctor_command = {
    "doctor", "",   "Show what was found on this machine, and how to get what is missing",
    0,        0,    false,
    run,      {{0}}};
