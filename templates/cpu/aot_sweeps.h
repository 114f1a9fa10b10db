/* ---- The whole inverse, on one thread ---- */

static void sweep(const struct layout *layout, const double alpha[2], const void *x, void *y) {
  /* The pointer is volatile. Otherwise a compiler would spend a long time trying to fold the
   * constant arrays into the kernel. */
  kernel_function *volatile kernel = KERNEL_NAME;
  const struct call call = {{alpha[0], alpha[1]}, {0, 0}, x, y, 1, 1, 1, 0, 0, 0, 0, 0};
  for (int64_t i = 0; i < layout->parts; i++)
    kernel(layout, &call, (const struct part *)layout->array[PARTS].data + i);
}

static void solve(const double alpha[2], const void *x, scalar *y) {
  if (is_zero(to_scalar(alpha))) {
    for (int64_t i = 0; i < whole.rows; i++)
      y[i] = zero;
    return;
  }
  sweep(&whole, alpha, x, y);
#if TWO_SWEEPS
  sweep(&second_whole, (const double[2]){1, 0}, y, y);
#endif
}

/* A sweep overwrites its y, so this needs room for another. */
APART void solve_and_add(const double alpha[2], const void *x, scalar beta, scalar *y) {
#if FITS_STACK
  scalar solution[SOLUTION_LENGTH];
#else
  static __thread scalar solution[SOLUTION_LENGTH];
#endif
  solve(alpha, x, solution);
  for (int64_t i = 0; i < whole.rows; i++)
    y[i] = multiply_add(solution[i], beta, y[i]);
}

static void apply(const void *values, const double alpha[2], const void *x, const double beta[2],
                  void *y) {
  const unsigned long mode = mask_traps();
  (void)values;
  if (is_zero(to_scalar(beta)))
    solve(alpha, x, y);
  else
    solve_and_add(alpha, x, to_scalar(beta), y);
  restore_traps(mode);
}
