/* What planning costs, in time and memory, and whether calls=N keeps its promise. */
#include "base/clock.h"
#include "bench/mode.h"

#include <malloc.h>
#include <stdio.h>

enum { ROUNDS = 5 };

/* A figure of /proc/self/status, in bytes. */
static double memory_figure(const char *key) {
  char line[256];
  double kilobytes = NAN;
  FILE *status = fopen("/proc/self/status", "re");
  while (status && fgets(line, sizeof line, status))
    if (strncmp(line, key, strlen(key)) == 0)
      kilobytes = strtod(line + strlen(key), NULL);
  if (status)
    fclose(status);
  return 1024 * kilobytes;
}

static double reset_peak_memory(void) {
  malloc_trim(0);
  FILE *control = fopen("/proc/self/clear_refs", "we");
  if (!control || (fputs("5", control) < 0) + (fclose(control) != 0))
    return NAN;
  return memory_figure("VmRSS:");
}

static spmv_plan *timed_plan(const struct task *task, const char *options, const char *more,
                             double *seconds) {
  char words[512];
  snprintf(words, sizeof words, "%s %s", options, more);
  double start = clock_seconds();
  spmv_plan *plan = our_method.prepare(task, words);
  *seconds = clock_seconds() - start;
  require(plan);
  return plan;
}

/* Planning and `calls` products with nothing cached, over the plain loop's time for as many. */
static double against_plain_loop(const struct task *task, const char *options, int calls) {
  char more[64];
  snprintf(more, sizeof more, "cache=off calls=%d", calls);
  double ratios[ROUNDS], planning = 0;
  int rounds = calls < 1000 ? ROUNDS : 1;
  for (int round = 0; round < rounds; round++) {
    plain_method.multiply(NULL, task);
    double start = clock_seconds();
    for (int i = 0; i < calls; i++)
      plain_method.multiply(NULL, task);
    double middle = clock_seconds();
    spmv_plan *plan = timed_plan(task, options, more, &planning);
    for (int i = 0; i < calls; i++)
      our_method.multiply(plan, task);
    ratios[round] = (clock_seconds() - middle) / (middle - start);
    spmv_plan_free(plan);
  }
  return median(ratios, rounds);
}

static void measure(const struct task *task, const char *options, double *cells,
                    struct buffer *note) {
  struct runner plain = {&plain_method, "plain CSR"};
  double cold = 0, packing[ROUNDS], unused = 0;
  race(&plain, 1, task);
  if (!plain.state)
    return;
  /* While one plan holds the kernel, another costs only its analysis and packing. */
  spmv_plan *holder = timed_plan(task, options, "jit=required cache=off", &cold);
  double before = reset_peak_memory();
  for (int round = 0; round < ROUNDS; round++) {
    spmv_plan *plan = timed_plan(task, options, "jit=required cache=off", &packing[round]);
    if (round == 0)
      cells[3] = (memory_figure("VmHWM:") - before) / csr_bytes(task->matrix);
    spmv_plan_free(plan);
  }
  cells[0] = median(packing, ROUNDS) / plain.seconds;
  cells[1] = 1e3 * (cold - median(packing, ROUNDS));
  cells[4] = plan_number(holder, "bytes") / csr_bytes(task->matrix);
  buffer_print(note, "%s", spmv_plan_info(holder, "recipe"));
  spmv_plan_free(holder);
  spmv_plan_free(timed_plan(task, options, "jit=required", &unused));
  spmv_plan_free(timed_plan(task, options, "jit=required", &cells[2]));
  cells[2] = 1e3 * (cells[2] - median(packing, ROUNDS));
  for (int calls = 1, c = 5; calls <= 1000; calls *= 10)
    cells[c++] = against_plain_loop(task, options, calls);
}

const struct mode setup_mode = {
    "setup",
    "analysis and packing in CSR products, compiling, memory over CSR's, and calls=N",
    measure,
    0,
    {{"packing", 1, MEDIAN},
     {"compile_ms", 0, MEDIAN},
     {"cached_ms", 1, MEDIAN},
     {"peak", 2, MEDIAN},
     {"kept", 2, MEDIAN},
     {"N=1", 2, GEOMETRIC_MEAN},
     {"N=10", 2, GEOMETRIC_MEAN},
     {"N=100", 2, GEOMETRIC_MEAN},
     {"N=1000", 2, GEOMETRIC_MEAN}}};
