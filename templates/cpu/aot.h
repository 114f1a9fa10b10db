/* ---- The product, ahead of time ---- */

static void apply(const void *values, const double alpha[2], const void *x, const double beta[2],
                  void *y) {
  if (is_zero(to_scalar(alpha)) || whole.cols == 0) {
    for (scalar *element = y; element != (scalar *)y + whole.rows; element++)
      *element = is_zero(to_scalar(beta)) ? zero : multiply(to_scalar(beta), *element);
    return;
  }
  scalar prepared[PREPARED_LENGTH + 1], fragments[FRAGMENTS + 1];
  const struct call call = {
      {alpha[0], alpha[1]}, {beta[0], beta[1]}, x, y, 1, 1, 1, prepared, fragments, 0};
  struct layout layout = whole;
  if (values)
    layout.array[ENCODING == INDIRECT ? TABLE : VALUES].data = values;
  int threads = 1;
#ifdef _OPENMP
  threads = omp_in_parallel()                      ? 1
            : omp_get_max_threads() < MOST_THREADS ? omp_get_max_threads()
                                                   : MOST_THREADS;
#endif
  /* The direction matters only for speed, so calls that overlap may race for it. */
  static int last_way;
  const int way = !__atomic_load_n(&last_way, __ATOMIC_RELAXED);
  __atomic_store_n(&last_way, way, __ATOMIC_RELAXED);
  /* Volatile, or a compiler would work through the arrays to see what it can fold. */
  kernel_function *volatile kernel = KERNEL_NAME;
  const unsigned long mode = mask_traps();
  run_product(kernel, &layout, &call, threads, way);
  restore_traps(mode);
}

#if defined(TARGET) && defined(__clang__)
#pragma clang attribute pop
#endif
