/* What differs between the CPU and a GPU. Everything above is written once against this table. */
#ifndef SPMV_RUNTIME_BACKENDS_BACKEND_H
#define SPMV_RUNTIME_BACKENDS_BACKEND_H

#include "codegen/problem.h"
#include "jit/device.h"
#include "jit/object.h"

struct product;
struct call;

struct backend {

  /* Memory, in the driver's terms. On the CPU there is no device. */
  spmv_status (*allocate)(struct device *device, int64_t bytes, void **memory);
  void (*release)(struct device *device, void *memory);
  spmv_status (*copy)(struct device *device, void *to, const void *from, int64_t bytes,
                      enum direction direction);
  spmv_status (*time)(struct device *device, spmv_status (*work)(void *), void *argument,
                      double *seconds);

  /* A product's life: it gets its kernel, is packed, and has its layout put in place. */
  spmv_status (*load)(struct product *product, const struct job *job, const struct options *options,
                      struct provenance *provenance);
  spmv_status (*place)(struct product *product, const struct problem *problem);
  spmv_status (*place_values)(struct product *product);
  /* On the back end's own memory; a GPU only enqueues. `dot` is for the CPU, and may be NULL. */
  spmv_status (*run)(struct product *product, struct call *call, double dot[2], void *stream);
  void (*unload)(struct product *product);
};

extern const struct backend cpu_backend, gpu_backend;

static inline const struct backend *backend_of(const struct options *options) {
  return on_gpu(options) ? &gpu_backend : &cpu_backend;
}

/* Only enqueues: gives a product that was made under values=changing or memory=in-place the values
 * at a device address. */
spmv_status gpu_refill(struct product *product, const void *values, void *stream);

#endif
