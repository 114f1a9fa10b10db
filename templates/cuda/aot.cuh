/* ---- The product, ahead of time ---- */

#define CHECKED(call)                                                                              \
  if (cudaError_t error = (call))                                                                  \
  return error

/* The layout and its scratch, on the device that was current at the first call. */
struct resident {
  layout view = whole;
  scalar *prepared = nullptr, *fragments = nullptr;
  cudaError_t status = upload();

  cudaError_t upload() {
    for (array &each : view.array) {
      void *copy = nullptr;
      if (!each.data)
        continue;
      CHECKED(cudaMalloc(&copy, each.bytes));
      CHECKED(cudaMemcpy(copy, each.data, each.bytes, cudaMemcpyHostToDevice));
      each.data = copy;
    }
    CHECKED(cudaMalloc((void **)&prepared, (view.prepared + view.fragments + 1) * sizeof(scalar)));
    fragments = prepared + view.prepared;
    return cudaDeviceSynchronize();
  }
};

#define LAUNCH(kernel, threads)                                                                    \
  if ((threads) > 0)                                                                               \
  CHECKED(cudaLaunchKernel(kernel, ((threads) + BLOCK_THREADS - 1) / BLOCK_THREADS, BLOCK_THREADS, \
                           arguments, 0, (cudaStream_t)stream))

static cudaError_t apply_device(const void *values, const double alpha[2], const void *x,
                                const double beta[2], void *y, void *stream) {
  static const resident there;
  CHECKED(there.status);
  layout A = there.view;
  call on = {{alpha[0], alpha[1]}, {beta[0], beta[1]}, x, y, 1, 1, 1,
             there.prepared,       there.fragments,    0};
  void *arguments[] = {&A, &on};
  if (values)
#if INDIRECT
    A.array[TABLE].data = values;
#else
    A.array[VALUES].data = values;
#endif
  if ((alpha[0] == 0 && alpha[1] == 0) || A.cols == 0) {
    LAUNCH(scale, A.rows);
    return cudaSuccess;
  }
  LAUNCH(prepare, A.prepared);
  if (A.prepared)
    on.x = on.prepared;
  LAUNCH(multiply, A.blocks * BLOCK_THREADS);
  LAUNCH(join, A.array[SPLIT_ROWS].bytes / (int64_t)sizeof(split_row));
  return cudaSuccess;
}

static cudaError_t apply(const void *values, const double alpha[2], const void *x,
                         const double beta[2], void *y) {
  struct staging {
    scalar *x = nullptr;
    ~staging() { cudaFree(x); }
  } there;
  const int64_t size = sizeof(scalar), entries = values ? whole.entries : 0;
  CHECKED(cudaMalloc((void **)&there.x, (whole.cols + whole.rows + entries + 1) * size));
  scalar *y_there = there.x + whole.cols, *values_there = values ? y_there + whole.rows : nullptr;
  if (alpha[0] != 0 || alpha[1] != 0)
    CHECKED(cudaMemcpy(there.x, x, whole.cols * size, cudaMemcpyHostToDevice));
  if (beta[0] != 0 || beta[1] != 0)
    CHECKED(cudaMemcpy(y_there, y, whole.rows * size, cudaMemcpyHostToDevice));
  if (values)
    CHECKED(cudaMemcpy(values_there, values, entries * size, cudaMemcpyHostToDevice));
  CHECKED(apply_device(values_there, alpha, there.x, beta, y_there, nullptr));
  return cudaMemcpy(y, y_there, whole.rows * size, cudaMemcpyDeviceToHost);
}
