/* Two processes at once with default threads, against two at once with one thread each. */
#include "bench/child.h"
#include "bench/mode.h"

#include <stdio.h>

/* A turn spans a hundred or so of the scheduler's time slices. */
static const double seconds_of_turn = 0.4, seconds_for_rounds = 3.5;

static void measure(const struct task *task, const char *options, double *cells,
                    struct buffer *note) {
  enum { DEFAULT, ONE_THREAD, CONTENDERS };
  char words[512];
  snprintf(words, sizeof words, "%s threads=1", options);
  struct contender contenders[] = {our_contender(options, INT64_MAX, seconds_of_turn),
                                   our_contender(words, INT64_MAX, seconds_of_turn)};
  race_children(contenders, CONTENDERS, 2, seconds_for_rounds, task);
  cells[0] = 1e6 * contenders[DEFAULT].timing.product_seconds;
  cells[1] = 1e6 * contenders[ONE_THREAD].timing.product_seconds;
  cells[2] = cells[1] / cells[0];
  buffer_print(note, "%s", contenders[DEFAULT].timing.kernel);
}

const struct mode sharing_mode = {
    "sharing",
    "two processes at once, against two with threads=1",
    measure,
    {{"us", 1}, {"one_thread_us", 1}, {"x_one_thread", 2, MEDIAN, true}}};
