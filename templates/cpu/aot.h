/* ---- The whole product, on OpenMP's threads if the file is compiled for them ---- */

#ifdef _OPENMP
#include <omp.h>
#endif

static void run_share(const struct layout *layout, struct call call, int thread, int threads,
                      int backward) {
  /* The pointer is volatile. Otherwise a compiler would spend a long time trying to fold the
   * constant arrays into the kernel. */
  kernel_function *volatile kernel = KERNEL_NAME;
  const struct part *parts = layout->array[PARTS].data;
  const unsigned long mode = mask_traps();
#if PREPARED_LENGTH
  const int32_t *ordering = layout->array[ORDERING].bytes ? layout->array[ORDERING].data : 0;
  for (int64_t chunk = thread; chunk * PREPARE_CHUNK < PREPARED_LENGTH; chunk += threads)
#if BY_COLUMN
    prepare_chunk(layout, &call, ordering, layout->array[TABLE].data, chunk);
#else
    prepare_chunk(layout, &call, ordering, 0, chunk);
#endif
#ifdef _OPENMP
  if (threads > 1) {
#pragma omp barrier
  }
#endif
  call.x = call.prepared;
#endif
  int64_t first = first_part_of_thread(layout, thread, threads);
  int64_t count = first_part_of_thread(layout, thread + 1, threads) - first;
  for (int64_t i = 0; i < count; i++)
    kernel(layout, &call, &parts[first + (backward ? count - 1 - i : i)]);
  restore_traps(mode);
}

/* Products run forward and backward in turn, so each begins with the parts that the one before left
 * in the cache. The result is the same either way, so calls that overlap may race for the turn. */
static void run_parts(const struct layout *layout, const struct call *call) {
  static int last_way;
  const int way = !__atomic_load_n(&last_way, __ATOMIC_RELAXED);
  __atomic_store_n(&last_way, way, __ATOMIC_RELAXED);
#ifdef _OPENMP
  const int threads = omp_get_max_threads() < MOST_THREADS ? omp_get_max_threads() : MOST_THREADS;
  if (threads > 1 && !omp_in_parallel()) {
#pragma omp parallel num_threads(threads)
    run_share(layout, *call, omp_get_thread_num(), omp_get_num_threads(), way);
    return;
  }
#endif
  run_share(layout, *call, 0, 1, way);
}

static void apply(const void *values, const double alpha[2], const void *x, const double beta[2],
                  void *y) {
  if (is_zero(to_scalar(alpha)) || whole.cols == 0) {
    for (scalar *element = y; element != (scalar *)y + whole.rows; element++)
      *element = is_zero(to_scalar(beta)) ? zero : multiply(to_scalar(beta), *element);
    return;
  }
  scalar prepared[PREPARED_LENGTH + 1], fragments[FRAGMENTS + 1];
  const struct call call = {
      {alpha[0], alpha[1]}, {beta[0], beta[1]}, x, y, 1, 1, 1, prepared, fragments, 0, 0, 0};
  struct layout layout = whole;
  if (values)
#if INDIRECT
    layout.array[TABLE].data = values;
#else
    layout.array[VALUES].data = values;
#endif
  run_parts(&layout, &call);
#if FRAGMENTS
  join_fragments(&layout, &call);
#endif
}
