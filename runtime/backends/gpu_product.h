/* A product on a GPU. Its kernels are a module, and its layout is copied to the device array by
 * array. These are entries of the back end's table, and backend.h says what each does. */
#ifndef SPMV_RUNTIME_BACKENDS_GPU_PRODUCT_H
#define SPMV_RUNTIME_BACKENDS_GPU_PRODUCT_H

#include "runtime/backends/product.h"

spmv_status gpu_load(struct product *product, const struct job *job, const struct options *options,
                     struct provenance *provenance);
spmv_status gpu_place(struct product *product, const struct problem *problem);
spmv_status gpu_place_values(struct product *product);
spmv_status gpu_run(struct product *product, const struct call *given,
                    const struct epilogue *epilogue, void *stream);
spmv_status gpu_refill(struct product *product, const void *values, void *stream);
void gpu_unload(struct product *product);

#endif
