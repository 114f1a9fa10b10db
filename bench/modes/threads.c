/* How the product scales with threads, beside the plain loop on as many. */
#include "bench/mode.h"

enum { MOST_DOUBLINGS = 4 };

static void measure(const struct task *given, const char *options, double *cells,
                    struct buffer *note) {
  struct task task = *given;
  for (int n = 0; n <= MOST_DOUBLINGS && 1 << n <= given->threads; n++) {
    struct runner runners[] = {{&our_method, options}, {&plain_method, "plain CSR"}};
    task.threads = 1 << n;
    race(runners, COUNT_OF(runners), &task);
    require(runners->state);
    cells[n] = runners[1].seconds / runners->seconds;
    cells[MOST_DOUBLINGS + 1 + n] = 1e6 * runners->seconds;
    note->size = 0;
    buffer_print(note, "%s (%s)", spmv_plan_info(runners->state, "strategy"),
                 spmv_plan_info(runners->state, "origin"));
    race_finish(runners, COUNT_OF(runners));
  }
}

const struct mode threads_mode = {
    "threads",
    "the CPU's speed over a plain loop's, and its microseconds, on 1 to 16 threads",
    measure,
    {{"x_csr:1", 2, GEOMETRIC_MEAN},
     {"x_csr:2", 2, GEOMETRIC_MEAN},
     {"x_csr:4", 2, GEOMETRIC_MEAN},
     {"x_csr:8", 2, GEOMETRIC_MEAN},
     {"x_csr:16", 2, GEOMETRIC_MEAN},
     {"us:1"},
     {"us:2"},
     {"us:4"},
     {"us:8"},
     {"us:16"}},
    .on_host = true};
