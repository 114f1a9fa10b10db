/* Ahead-of-time output for this machine, built by GCC and by Clang, against the JIT's kernel. */
#include "codegen/aot.h"
#include "base/error.h"
#include "bench/mode.h"
#include "codegen/option_words.h"
#include "jit/compiler.h"
#include "jit/process.h"
#include "runtime/plan/analysis.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

enum { COMPILE_SECONDS = 120 };

struct built {
  void *library;
  void (*apply)(double alpha, const double *x, double beta, double *y);
};

static struct buffer source;

/* The setting names the compiler. */
static void *prepare(const struct task *task, const char *setting) {
  (void)task;
  char path[] = "/tmp/spmv-bench-XXXXXX";
  char *const arguments[] = {
      (char *)setting, "-O2", "-shared", "-fPIC", "-xc", "-", "-o", path, NULL};
  struct buffer output = {0};
  struct built *built = malloc(sizeof *built);
  require(built && close(mkstemp(path)) == 0);
  const spmv_status status =
      run_process(arguments, buffer_text(&source), COMPILE_SECONDS, &output, &(bool){false});
  built->library = status ? NULL : dlopen(path, RTLD_NOW);
  unlink(path);
  buffer_free(&output);
  require(built->library);
  *(void **)&built->apply = dlsym(built->library, "bench_apply");
  return built;
}

static void multiply(void *built, const struct task *task) {
  ((struct built *)built)->apply(1, task->x, 0, task->y);
}

static void release(void *built) {
  dlclose(((struct built *)built)->library);
  free(built);
}

/* False if the matrix is too large. */
static bool write_source(const struct task *task, const char *words) {
  struct options options;
  struct problem problem;
  if (check_aot_size(task->matrix))
    return false;
  require(!options_read(&options, words));
  options.threads = 1;
  options.reorder = REORDER_OFF;
  struct analysis *analysis =
      pose_problem(&problem, task->matrix, &options) ? NULL : analyse_problem(&problem);
  require(analysis);
  const struct candidate *choice =
      choose_for_aot(&analysis->problem, analysis->ranking.candidates, analysis->ranking.count);
  struct buffer header = {0};
  const bool written =
      choice &&
      !write_aot(&(struct aot_contents){analysis->problem.matrix, choice, 1, {&analysis->problem}},
                 "bench", &header, &source);
  buffer_free(&header);
  analysis_free(analysis);
  return written;
}

static void measure(const struct task *task, const char *options, double *cells,
                    struct buffer *note) {
  enum { JIT, GCC, CLANG, RUNNERS };
  const struct method ahead = {prepare, multiply, release};
  struct compiler clang;
  require(
      (task->threads == 1 && !task->type && !task->transpose && task->vectors == 1) ||
      !FAIL(SPMV_ERROR_ARGUMENT, "this mode is for plain products in double, with --threads 1"));
  require(!find_clang(&clang));
  if (write_source(task, options)) {
    char words[512];
    snprintf(words, sizeof words, "jit=required %s", options);
    struct runner runners[] = {{&our_method, words}, {&ahead, "gcc"}, {&ahead, clang.name}};
    race(runners, RUNNERS, task);
    double row[] = {(double)task->matrix->entries, runners[GCC].seconds / runners[JIT].seconds,
                    runners[CLANG].seconds / runners[JIT].seconds, runners[GCC].setup_seconds,
                    runners[CLANG].setup_seconds};
    memcpy(cells, row, sizeof row);
    race_finish(runners, RUNNERS);
  } else {
    buffer_print(note, "it has no ahead-of-time output");
  }
  buffer_free(&source);
}

const struct mode aot_mode = {"ahead",
                              "the time of ahead-of-time output over the JIT's, and of building it",
                              measure,
                              {{"entries"},
                               {"gcc/jit", 2, GEOMETRIC_MEAN},
                               {"clang/jit", 2, GEOMETRIC_MEAN},
                               {"gcc_s", 1, MEDIAN},
                               {"clang_s", 1, MEDIAN}}};
