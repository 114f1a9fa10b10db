/* Aktemur's comparison (2020): the in-place strategies against `csr`, all from one compiler, and
 * the cost of preparing the rows. */
#include "base/clock.h"
#include "bench/mode.h"
#include "runtime/operators/product.h"

/* The time to lay a plan out again. */
static double preparing_seconds(const spmv_plan *plan) {
  enum { ROUNDS = 15 };
  const struct product *product = (struct product *)operator_numbering(plan->root).inner;
  const struct candidate *choice = &product->decision.executors[0]->choice;
  double times[ROUNDS];
  for (int round = 0; round < ROUNDS; round++) {
    struct host_layout layout = {0};
    double start = clock_seconds();
    require(!pack_layout(&layout, &product->problem, choice));
    times[round] = clock_seconds() - start;
    layout_free(&layout);
  }
  return median(times, ROUNDS);
}

static void measure(const struct task *task, const char *options, double *cells,
                    struct buffer *note) {
  enum { CSR, CSR_LEN, DUFF_CSR, DUFF_4, DUFF_8, DUFF_16, RUNNERS };
  static const char *const recipes[] = {"csr",
                                        "csr-len",
                                        "duff-csr unroll=4",
                                        "duff-compressed unroll=4",
                                        "duff-compressed unroll=8",
                                        "duff-compressed unroll=16"};
  struct buffer settings[RUNNERS] = {{0}};
  struct runner runners[RUNNERS];
  for (int i = 0; i < RUNNERS; i++) {
    buffer_print(&settings[i], "%s strategy=%s", options, recipes[i]);
    runners[i] = (struct runner){&our_method, buffer_text(&settings[i])};
  }
  race(runners, RUNNERS, task);
  for (int i = CSR_LEN; i < RUNNERS; i++)
    *cells++ = runners[CSR].seconds / runners[i].seconds;
  if (runners[CSR_LEN].state)
    cells[0] = preparing_seconds(runners[CSR_LEN].state) / runners[CSR].seconds;
  if (runners[DUFF_4].state)
    cells[1] = preparing_seconds(runners[DUFF_4].state) / runners[CSR].seconds;
  buffer_print(note, "%.1f entries a row", (double)task->matrix->entries / task->rows);
  race_finish(runners, RUNNERS);
  for (int i = 0; i < RUNNERS; i++)
    buffer_free(&settings[i]);
}

const struct mode duff_mode = {
    "duff",
    "the in-place strategies against csr, and their set-up in csr products",
    measure,
    {{"csr-len", 2, MEAN},
     {"duff-csr", 2, MEAN},
     {"duff-4", 2, MEAN},
     {"duff-8", 2, MEAN},
     {"duff-16", 2, MEAN},
     {"len_setup", 3, MEAN},
     {"duff_setup", 3, MEAN}}};
