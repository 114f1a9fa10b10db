/* The CPU's back end: a kernel is a function, and a layout stays where it was packed. */
#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "runtime/backends/product.h"
#include "templates/cpu/traps.h"

#include "base/parallel.h"
#include "templates/cpu/schedule.h"

static spmv_status allocate_memory(struct device *device, int64_t bytes, void **memory) {
  (void)device;
  return (*memory = allocate(bytes, 1)) ? SPMV_OK : SPMV_ERROR_MEMORY;
}

static void release(struct device *device, void *memory) {
  (void)device;
  free(memory);
}

static spmv_status copy(struct device *device, void *to, const void *from, int64_t bytes,
                        enum direction direction) {
  (void)device, (void)direction;
  if (bytes)
    memcpy(to, from, (size_t)bytes);
  return SPMV_OK;
}

static spmv_status time_work(struct device *device, spmv_status (*work)(void *), void *argument,
                             double *seconds) {
  (void)device;
  double start = clock_seconds();
  TRY(work(argument));
  *seconds = clock_seconds() - start;
  return SPMV_OK;
}

static spmv_status load(struct product *product, const struct job *job,
                        const struct options *options, struct provenance *provenance) {
  TRY(kernel_acquire(job, options, &product->kernel, provenance));
  product->function = (kernel_function *)product->kernel->address;
  return SPMV_OK;
}

static spmv_status place_values(struct product *product) {
  (void)product;
  return SPMV_OK;
}

static spmv_status place(struct product *product, const struct problem *problem) {
  (void)problem;
  return place_values(product);
}

struct phase_run {
  const struct product *product;
  const struct call *call;
  enum phase phase;
};

static void run_kernel(void *context, int64_t index, int thread) {
  const struct phase_run *run = context;
  (void)thread;
  run->product->function(&run->product->layout.view, run->call, run->phase, index);
}

static void run_phases(struct product *product, const struct call *call) {
  /* Not an exchange: if two calls overlap, it does not matter which way either goes. */
  bool backward = atomic_load_explicit(&product->backward, memory_order_relaxed);
  atomic_store_explicit(&product->backward, !backward, memory_order_relaxed);
  const struct layout *layout = &product->layout.view;
  const int threads = usable_threads(product->choice.estimate.threads);
  int32_t first[threads + 1];
  for (int t = 0; t <= threads; t++)
    first[t] = (int32_t)first_part_of_thread(layout, t, threads);
  if (layout->prepared)
    parallel_for(divide_up(layout->prepared, PREPARE_CHUNK), threads, run_kernel,
                 &(struct phase_run){product, call, PHASE_PREPARE});
  parallel_run(&(struct loop){run_kernel, &(struct phase_run){product, call, PHASE_MULTIPLY},
                              layout->parts, threads, first, backward});
  if (layout->fragments)
    product->function(layout, call, PHASE_JOIN, 0);
}

static spmv_status run(struct product *product, struct call *call, double dot[2], void *stream) {
  (void)stream;
  const struct layout *layout = &product->layout.view;
  if (!dot && !layout->prepared && !layout->fragments) {
    run_phases(product, call);
    return SPMV_OK;
  }
  size_t prepared = (size_t)round_up(layout->prepared * (int64_t)product->value_size, 64);
  size_t dots = (size_t)(layout->parts + 1) * sizeof *call->dots;
  char *scratch = atomic_exchange(&product->scratch, NULL);
  if (!scratch)
    scratch =
        allocate((int64_t)(prepared + dots + (size_t)layout->fragments * product->value_size), 1);
  if (!scratch)
    return SPMV_ERROR_MEMORY;
  call->prepared = scratch;
  call->dots = dot ? memset(scratch + prepared, 0, dots) : NULL;
  call->fragments = scratch + prepared + dots;
  run_phases(product, call);
  for (int c = 0; dot && c < 2; c++) {
    dot[c] = 0;
    for (int64_t part = 0; part <= layout->parts; part++)
      dot[c] += call->dots[part][c];
  }
  free(atomic_exchange(&product->scratch, scratch));
  return SPMV_OK;
}

static void unload(struct product *product) {
  kernel_release(product->kernel);
  free(product->scratch);
}

const struct backend cpu_backend = {allocate_memory, release,      copy, time_work, load,
                                    place,           place_values, run,  unload};
