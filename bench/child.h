/* Whole jobs, each in a fresh process that has an empty cache and none of this one's thread
 * settings. The child is this program again, and the two talk through shared memory. */
#ifndef SPMV_BENCH_CHILD_H
#define SPMV_BENCH_CHILD_H

#include "bench/race.h"

#include <stdint.h>

/* A child reads its clock after 1, 2, 5, 10, 20 ... 100,000 products. */
enum { CHECKPOINTS = 16, MOST_AT_ONCE = 2 };
int64_t products_at(int checkpoint);

enum library { THIS_LIBRARY, MKL };

/* Set-up, and then products until either limit is reached. */
struct workload {
  enum library library;
  char setting[512]; /* as for that library's method */
  int64_t products;
  double seconds;
  bool both_ways; /* Each product is followed by one with the transpose. */
};

/* Every member before `kernel` is a double. */
struct timing {
  double setup_seconds, product_seconds; /* the second is the mean */
  double peak_bytes;                     /* that the process grew by, from before set-up */
  /* These include set-up. Where the job had stopped, they are extended at its last rate. */
  double seconds_at[CHECKPOINTS];
  char kernel[48]; /* our strategy, and its origin at the end */
};

/* The child's main function. Its argument is the descriptor of the shared memory. */
int child_main(const char *descriptor);

/* A workload, and the median of each figure over its rounds. */
struct contender {
  struct workload workload;
  struct timing timing;
};

/* The contenders take turns, as `at_once` processes each. There are at least three rounds, and
 * more while there is time. Children that run at once start their products together, and every
 * child checks its result. */
void race_children(struct contender *contenders, int count, int at_once, double seconds,
                   const struct task *task);

struct contender our_contender(const char *options, int64_t products, double seconds);

/* When it optimises, MKL is told how many products will follow. */
struct contender mkl_contender(bool optimises, int64_t products, double seconds);

#endif
