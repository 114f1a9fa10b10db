/* ---- The product, ahead of time ---- */

#define CHECKED(call)                                                                              \
  if (cudaError_t error = (call))                                                                  \
  return error

/* The layout and its scratch, on the device that was current at the first call. */
struct resident {
  layout view = whole;
  scalar *prepared = nullptr, *fragments = nullptr;
  void *owned[ARRAY_COUNT] = {};

  void release() {
    for (void *each : owned)
      cudaFree(each);
    cudaFree(prepared);
    *this = resident();
  }

  cudaError_t upload() {
    for (int i = 0; i < ARRAY_COUNT; i++) {
      array &each = view.array[i];
      if (!each.data)
        continue;
      CHECKED(cudaMalloc(&owned[i], each.bytes));
      CHECKED(cudaMemcpy(owned[i], each.data, each.bytes, cudaMemcpyHostToDevice));
      each.data = owned[i];
    }
    const int64_t copied = COMPLEX ? view.cols : view.prepared;
    CHECKED(cudaMalloc((void **)&prepared, (copied + view.fragments + 1) * sizeof(scalar)));
    fragments = prepared + copied;
    return cudaDeviceSynchronize();
  }
};

#define LAUNCH(kernel, threads)                                                                    \
  if ((threads) > 0)                                                                               \
  CHECKED(cudaLaunchKernel(kernel, ((threads) + BLOCK_THREADS - 1) / BLOCK_THREADS, BLOCK_THREADS, \
                           arguments, 0, (cudaStream_t)stream))

static cudaError_t apply_device(const void *values, const double alpha[2], const void *x,
                                const double beta[2], void *y, void *stream) {
  /* An upload that failed is tried again. Products may not overlap, so this needs no lock. */
  static resident there;
  if (cudaError_t error = there.prepared ? cudaSuccess : there.upload()) {
    there.release();
    return error;
  }
  layout A = there.view;
  call on = {{alpha[0], alpha[1]}, {beta[0], beta[1]}, x, y, 1, 1, 1,
             there.prepared,       there.fragments,    0, 0, 0};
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
  if (A.prepared || (COMPLEX && (unsigned long)x % sizeof(scalar))) {
    LAUNCH(prepare, A.cols);
    on.x = on.prepared;
  }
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
