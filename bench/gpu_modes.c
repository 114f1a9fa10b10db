/* On a GPU: this library beside the best of cuSPARSE, and its own strategies beside each other. */
#include "bench/mode.h"

struct copy {
  struct device *device;
  char *memory;
  int64_t bytes;
};

static spmv_status copy_half(void *argument) {
  const struct copy *copy = argument;
  return driver->copy(copy->device, copy->memory + copy->bytes / 2, copy->memory, copy->bytes / 2,
                      WITHIN_DEVICE);
}

/* Bytes read plus bytes written in a second, for a copy far larger than the L2 cache. */
static double copy_bandwidth(struct device *device) {
  static double known;
  struct copy copy = {device, NULL, 1 << 30};
  if (known > 0)
    return known;
  require(!driver->allocate(device, copy.bytes, (void **)&copy.memory));
  for (int round = 0; round < 5; round++) {
    double seconds = 0;
    require(!driver->time(device, copy_half, &copy, &seconds));
    known = fmax(known, (double)copy.bytes / seconds);
  }
  driver->release(device, copy.memory);
  return known;
}

static void measure_peers(const struct task *task, const char *options, double *cells,
                          struct buffer *note) {
  struct runner runners[] = {{&our_method, options},
                             {&cusparse_method, "csr-1"},
                             {&cusparse_method, "csr-2"},
                             {&cusparse_method, "sell"},
                             {&cusparse_method, "bsr"}};
  race(runners, COUNT_OF(runners), task);
  const struct runner *best = &runners[1];
  const spmv_matrix *A = task->matrix;
  require(runners->state);
  for (const struct runner *peer = best; peer < runners + COUNT_OF(runners); peer++)
    best = peer->seconds < best->seconds || isnan(best->seconds) ? peer : best;
  double bytes = plan_number(runners->state, "bytes"),
         moved = bytes + (double)(A->rows + A->cols) * (double)value_size(A->flags);
  double row[] = {(double)A->entries,
                  1e6 * runners->seconds,
                  best->seconds / runners->seconds,
                  bytes / (double)A->entries,
                  100 * moved / runners->seconds / copy_bandwidth(task->device),
                  1e3 * runners->setup_seconds};
  memcpy(cells, row, sizeof row);
  buffer_print(note, "%s; against %s", spmv_plan_info(runners->state, "recipe"), best->setting);
  race_finish(runners, COUNT_OF(runners));
}

static void measure_strategies(const struct task *task, const char *options, double *cells,
                               struct buffer *note) {
  struct runner runners[] = {{&our_method, options},
                             {&our_method, "strategy=csr-scalar"},
                             {&our_method, "strategy=csr-vector"},
                             {&our_method, "strategy=merge-path"},
                             {&our_method, "strategy=csr5"},
                             {&our_method, "strategy=sliced"}};
  race(runners, COUNT_OF(runners), task);
  for (int i = 0; i < COUNT_OF(runners); i++)
    cells[i] = 1e6 * runners[i].seconds;
  cells[COUNT_OF(runners)] = runners[2].seconds / runners[4].seconds;
  buffer_print(note, "%.1f a row; chose %s", (double)task->matrix->entries / task->rows,
               spmv_plan_info(runners->state, "strategy"));
  race_finish(runners, COUNT_OF(runners));
}

static const struct mode peers = {"peers",
                                  "speed beside the best of cuSPARSE's CSR, SELL and BSR products",
                                  measure_peers,
                                  {{"entries"},
                                   {"us", 1},
                                   {"x_cusparse", 2, GEOMETRIC_MEAN},
                                   {"bytes/nz", 2, MEDIAN},
                                   {"%copy", 0, MEDIAN},
                                   {"setup_ms", 0, MEDIAN}}};
static const struct mode rivals = {
    "strategies",
    "microseconds for each strategy, and how much faster csr5 is than csr-vector",
    measure_strategies,
    {{"chosen", 1},
     {"csr-scalar", 1},
     {"csr-vector", 1},
     {"merge-path", 1},
     {"csr5", 1},
     {"sliced", 1},
     {"csr5/vector", 2, GEOMETRIC_MEAN}}};

extern const struct mode gpu_solves_mode, gpu_formulas_mode, threads_mode;

/* Even at a byte a row, x and y are several times an H100's L2 cache. */
const struct benchmark benchmark = {
    true,
    (const struct mode *const[]){&peers, &rivals, &gpu_solves_mode, &gpu_formulas_mode,
                                 &threads_mode, NULL},
    (const char *const[]){"gen:stencil27:200", "gen:laplace2d:4000", "gen:laplace3d:256",
                          "gen:stencil27:128:variable", "gen:laplace3d:200:variable",
                          "gen:mesh:400000:unknowns=3", "gen:mesh:3000000", "gen:rmat:21",
                          "gen:rmat:21:variable", NULL}};
