/* What planning costs a process that has planned before, in time and memory, and whether calls=N
 * keeps its promise. The job mode times the first plan of a process. */
#include "base/clock.h"
#include "bench/mode.h"

#include <malloc.h>
#include <stdio.h>

enum { ROUNDS = 5 };
enum { PACKING, COMPILE, CACHED, PEAK, KEPT, FIRST_JOB }; /* the columns */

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

static double planning_seconds(const struct task *task, const char *options, const char *more) {
  double times[ROUNDS];
  for (int round = 0; round < ROUNDS; round++)
    spmv_plan_free(timed_plan(task, options, more, &times[round]));
  return median(times, ROUNDS);
}

/* A default plan leaves this work to the background, so jit=required is used to time it. While one
 * plan holds the kernel, another costs only its analysis and packing, which are subtracted. */
static void time_compiler(const struct task *task, const char *options, double *cells) {
  double cold = 0;
  spmv_plan *holder = timed_plan(task, options, "jit=required cache=off", &cold);
  const double packing = planning_seconds(task, options, "jit=required cache=off");
  spmv_plan_free(holder);
  cells[COMPILE] = 1e3 * (cold - packing);
  cells[CACHED] = 1e3 * (planning_seconds(task, options, "jit=required") - packing);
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
  race(&plain, 1, task);
  if (!plain.state)
    return;
  const double before = reset_peak_memory();
  spmv_plan *plan = timed_plan(task, options, "", &(double){0});
  cells[PEAK] = (memory_figure("VmHWM:") - before) / csr_bytes(task->matrix);
  cells[KEPT] = plan_number(plan, "bytes") / csr_bytes(task->matrix);
  buffer_print(note, "%s (%s)", spmv_plan_info(plan, "recipe"), spmv_plan_info(plan, "origin"));
  spmv_plan_free(plan);
  cells[PACKING] = planning_seconds(task, options, "") / plain.seconds;
  time_compiler(task, options, cells);
  for (int calls = 1, c = FIRST_JOB; calls <= 1000; calls *= 10)
    cells[c++] = against_plain_loop(task, options, calls);
}

const struct mode setup_mode = {
    "setup",
    "analysis and packing in CSR products, compiling, memory over CSR's, and calls=N",
    measure,
    {{"packing", 1, MEDIAN},
     {"compile_ms", 0, MEDIAN},
     {"cached_ms", 1, MEDIAN},
     {"peak", 2, MEDIAN},
     {"kept", 2, MEDIAN},
     {"N=1", 2, GEOMETRIC_MEAN},
     {"N=10", 2, GEOMETRIC_MEAN},
     {"N=100", 2, GEOMETRIC_MEAN},
     {"N=1000", 2, GEOMETRIC_MEAN}}};
