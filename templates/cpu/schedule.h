/* ---- The loop over phases and parts ---- */
#ifndef SPMV_KERNEL_SCHEDULE
#define SPMV_KERNEL_SCHEDULE

#ifdef _OPENMP
#include <omp.h>
#endif

/* Each thread takes a stretch of parts with an equal share of the work, the same at every call. */
static inline int64_t first_part_of_thread(const struct layout *layout, int thread, int threads) {
  const struct part *parts = layout->array[PARTS].data;
  int64_t low = 0, high = layout->parts;
  if (thread == 0 || thread == threads || high == 0)
    return thread ? high : 0;
  int64_t work = (parts[0].work_before + parts[high - 1].work_before) / threads * thread;
  while (low < high) {
    int64_t middle = (low + high) / 2;
    if (parts[middle].work_before < work)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static inline void run_share(kernel_function *kernel, const struct layout *layout,
                             const struct call *call, int thread, int threads, int backward) {
  int64_t chunks = (layout->prepared + PREPARE_CHUNK - 1) / PREPARE_CHUNK;
  for (int64_t chunk = thread; chunk < chunks; chunk += threads)
    kernel(layout, call, PHASE_PREPARE, chunk);
#ifdef _OPENMP
  if (chunks > 0 && threads > 1) {
#pragma omp barrier
  }
#endif
  int64_t first = first_part_of_thread(layout, thread, threads);
  int64_t count = first_part_of_thread(layout, thread + 1, threads) - first;
  for (int64_t i = 0; i < count; i++)
    kernel(layout, call, PHASE_MULTIPLY, first + (backward ? count - 1 - i : i));
}

/* A caller that alternates `backward` begins each product with the parts that the one before left
 * in the cache. The result is the same either way. */
static inline void run_product(kernel_function *kernel, const struct layout *layout,
                               const struct call *call, int threads, int backward) {
#ifdef _OPENMP
  if (threads > 1) {
#pragma omp parallel num_threads(threads)
    {
      const unsigned long mode = mask_traps();
      run_share(kernel, layout, call, omp_get_thread_num(), omp_get_num_threads(), backward);
      restore_traps(mode);
    }
  }
#else
  threads = 1;
#endif
  if (threads == 1)
    run_share(kernel, layout, call, 0, 1, backward);
  if (layout->fragments > 0)
    kernel(layout, call, PHASE_JOIN, 0);
}

#endif
