/* An executor on a GPU. Its kernels are a module, and its layout is copied to the device array by
 * array. These are entries of the back end's table, and backend.h says what each does. */
#ifndef SPMV_RUNTIME_BACKENDS_GPU_EXECUTOR_H
#define SPMV_RUNTIME_BACKENDS_GPU_EXECUTOR_H

#include "runtime/backends/executor.h"

spmv_status gpu_load(struct executor *executor, const struct compilation *compilation,
                     const struct options *options, struct provenance *provenance);
spmv_status gpu_place(struct executor *executor, const struct problem *problem);
spmv_status gpu_place_values(struct executor *executor);
spmv_status gpu_run(struct executor *executor, const struct request *given);
spmv_status gpu_refill(struct executor *executor, const void *values, void *stream);
void gpu_unload(struct executor *executor);

#endif
