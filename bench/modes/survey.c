/* Each feature of the C interface beside the best of its peers, so that the worst gaps stand out.
 */
#include "base/clock.h"
#include "base/memory.h"
#include "base/threads/parallel.h"
#include "bench/mode.h"

enum { PRODUCT, LIMIT, TRANSPOSE, FIRST_BLOCK, UPDATE = FIRST_BLOCK + 6, LOWER, LOWER_BLOCK };

/* ---- The limit: the time to read a product's bytes, and do nothing else ---- */

enum { STRETCH_WORDS = 4096, STREAMS = 4 };

static void read_stretch(void *context, int64_t stretch, int thread) {
  const uint64_t *words = (const uint64_t *)context + stretch * STRETCH_WORDS;
  uint64_t sum = 0;
  (void)thread;
  for (int i = 0; i < STRETCH_WORDS / STREAMS; i++)
    for (int stream = 0; stream < STREAMS; stream++)
      sum += words[i + stream * (STRETCH_WORDS / STREAMS)];
  __asm__ volatile("" : : "r"(sum));
}

/* As products do, the passes go forward and backward in turn, so each starts in the cache. */
static double reading_seconds(double bytes, int threads) {
  enum { ROUNDS = 9, PASSES = 4 };
  const int64_t stretches = (int64_t)ceil(bytes / sizeof(uint64_t[STRETCH_WORDS]));
  uint64_t *words = allocate_zeroed(stretches, sizeof(uint64_t[STRETCH_WORDS]));
  double times[ROUNDS];
  require(words);
  let_threads_sleep();
  for (int round = 0; round < ROUNDS; round++) {
    const double start = clock_seconds();
    for (int pass = 0; pass < PASSES; pass++)
      parallel_run(&(struct loop){read_stretch, words, stretches, threads, .backward = pass % 2});
    times[round] = (clock_seconds() - start) / PASSES;
  }
  free(words);
  return median(times, ROUNDS) * bytes /
         (double)(stretches * (int64_t)sizeof(uint64_t[STRETCH_WORDS]));
}

static double share_of_limit(const struct runner *ours, const struct task *task) {
  const double bytes = (double)layout_bytes_read(&timed_executor(ours->state)->layout) +
                       ((double)task->rows + task->cols) * (double)value_size(task->type);
  return fmin(reading_seconds(bytes, 1), reading_seconds(bytes, task->threads)) / ours->seconds;
}

/* ---- The races ---- */

/* Returns the best peer's time over ours. If `cells` is given, the limit is measured too. */
static double race_peers(const struct method *ours, const struct task *task, const char *options,
                         double *cells, struct buffer *note) {
  enum { OURS, PLAIN, MKL_PLAIN, MKL_OPTIMISED, RUNNERS };
  /* A peer that optimises would have to do so again after each update. */
  struct runner runners[] = {{ours, options},
                             {&plain_method, "plain CSR"},
                             {mkl_if_built, "plain"},
                             {ours == &updating_method ? NULL : mkl_if_built, "optimised"}};
  race(runners, RUNNERS, task);
  if (cells && runners[OURS].state) {
    cells[LIMIT] = 100 * share_of_limit(&runners[OURS], task);
    buffer_print(note, "%s (%s%s)", spmv_plan_info(runners[OURS].state, "strategy"),
                 spmv_plan_info(runners[OURS].state, "origin"),
                 timed_executor(runners[OURS].state)->layout.ordering ? ", reordered" : "");
  }
  race_finish(runners, RUNNERS);
  return fmin(runners[PLAIN].seconds,
              fmin(runners[MKL_PLAIN].seconds, runners[MKL_OPTIMISED].seconds)) /
         runners[OURS].seconds;
}

static double race_shape(const struct task *given, const char *options, bool transpose, int vectors,
                         bool column_major) {
  struct task task = task_create(given->matrix, transpose, vectors, given->threads, false);
  task.column_major = column_major;
  const double ratio = race_peers(&unplanned_method, &task, options, NULL, NULL);
  task_free(&task);
  return ratio;
}

/* The mode `lower` gives oneMKL's time over ours, then the plain loop's, and later that of separate
 * solves. */
static void race_sweeps(const struct task *given, const char *options, double *cells) {
  enum { X_MKL = 2, X_PLAIN, X_SEPARATE = 6, VECTORS = 16 };
  extern const struct mode lower_mode;
  struct task block = *given;
  struct buffer note = {0};
  double own[MOST_COLUMNS];
  if (given->rows != given->cols || given->type)
    return;
  lower_mode.measure(given, options, own, &note);
  cells[LOWER] = fmin(own[X_MKL], own[X_PLAIN]);
  block.vectors = VECTORS;
  lower_mode.measure(&block, options, own, &note);
  cells[LOWER_BLOCK] = own[X_SEPARATE];
  buffer_free(&note);
}

static void measure(const struct task *given, const char *options, double *cells,
                    struct buffer *note) {
  static const struct {
    int vectors;
    bool column_major;
  } blocks[UPDATE - FIRST_BLOCK] = {{2}, {3}, {8}, {32}, {3, true}, {8, true}};
  struct task task = task_create(given->matrix, false, 1, given->threads, false);
  cells[PRODUCT] = race_peers(&our_method, &task, options, cells, note);
  cells[TRANSPOSE] = race_shape(&task, options, true, 1, false);
  for (int b = 0; b < COUNT_OF(blocks); b++)
    cells[FIRST_BLOCK + b] =
        race_shape(&task, options, false, blocks[b].vectors, blocks[b].column_major);
  cells[UPDATE] = race_peers(&updating_method, &task, options, NULL, NULL);
  race_sweeps(&task, options, cells);
  task_free(&task);
}

#define RATIO(name) {name, 2, GEOMETRIC_MEAN, true}

const struct mode survey_mode = {
    "survey",
    "each feature beside the better of oneMKL and a plain loop, and then the worst gaps",
    measure,
    {RATIO("product"),
     {"%limit", 0, MEDIAN},
     RATIO("transpose"),
     RATIO("rows=2"),
     RATIO("rows=3"),
     RATIO("rows=8"),
     RATIO("rows=32"),
     RATIO("cols=3"),
     RATIO("cols=8"),
     RATIO("update"),
     RATIO("lower"),
     RATIO("lower=16")},
    .lists_losses = true};
