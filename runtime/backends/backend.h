/* The table of what differs between the CPU and a GPU. It is the only door to a device: everything
 * above it is written once, and asks the table what it can do, and never which device it has. */
#ifndef SPMV_RUNTIME_BACKENDS_BACKEND_H
#define SPMV_RUNTIME_BACKENDS_BACKEND_H

#include "codegen/description.h"
#include "jit/device.h"
#include "jit/object.h"
#include "runtime/backends/request.h"

struct executor;
struct workspace;

typedef spmv_status device_work(void *argument);

struct backend {
  bool shares_memory; /* Its memory is the host's. */
  bool enqueues;      /* A call returns before its work is done, so the host cannot time it. */
  bool has_built_in;  /* It has kernels that need no compiler. */
  bool has_sweeps;    /* It has kernels for triangular solves. */
  bool fuses;         /* `run` does the epilogue. */

  /* `run` takes vectors with any strides, in the caller's numbering whatever that of the layout. */
  bool arranges_vectors;

  /* ---- The device. On the CPU that is always NULL. ---- */

  spmv_status (*find_target)(const struct options *options, struct target *target);
  spmv_status (*open)(const struct options *options, struct device **device);
  void (*close)(struct device *device);

  /* The first waits for all the device's work. The second sees to it that what was enqueued through
   * this handle comes before what is put on the default stream next. It is NULL on the host. */
  spmv_status (*wait)(struct device *device);
  spmv_status (*wait_for_own)(struct device *device);

  /* Each runs some work: the first with the device current, and the second to time it. */
  spmv_status (*within)(struct device *device, device_work *work, void *argument);
  spmv_status (*time)(struct device *device, device_work *work, void *argument, double *seconds);

  /* ---- Its memory ---- */

  spmv_status (*allocate)(struct device *device, int64_t bytes, void **memory);
  void (*release)(struct device *device, void *memory);
  spmv_status (*copy)(struct device *device, void *to, const void *from, int64_t bytes,
                      enum direction direction);

  /* Checks a pointer that was given to one of the _device calls. It may be NULL. */
  spmv_status (*check_pointer)(struct device *device, const void *pointer, void *stream,
                               const char *name);

  /* ---- An executor's life: it gets its kernel, is packed, and has its layout put in place ---- */

  void (*compiler_flags)(const struct kernel_description *kernel, struct buffer *flags);
  spmv_status (*load)(struct executor *executor, const struct compilation *compilation,
                      const struct options *options, struct provenance *provenance);
  spmv_status (*place)(struct executor *executor, const struct problem *problem);

  /* The first follows an update of the layout on the host. The second only enqueues, and takes the
   * values from device memory, under values=changing or memory=in-place. It is NULL on the host. */
  spmv_status (*place_values)(struct executor *executor);
  spmv_status (*refill)(struct executor *executor, const void *values, void *stream);

  /* The operands are in the device's memory, and as the executor's kernel takes them. */
  spmv_status (*run)(struct executor *executor, const struct request *request);
  void (*unload)(struct executor *executor);

  /* ---- Passes ---- */

  spmv_status (*open_workspace)(struct workspace *workspace, const struct options *options);
  void (*close_workspace)(struct workspace *workspace);
  spmv_status (*run_pass)(struct workspace *workspace, const struct pass *pass);
};

/* Where something's memory lies, and its work runs. */
struct place {
  const struct backend *backend;
  struct device *device;
};

extern const struct backend cpu_backend, gpu_backend;

static inline const struct backend *backend_of(const struct options *options) {
  return device_kind_of(options) == DEVICE_CUDA ? &gpu_backend : &cpu_backend;
}

/* Copies an array from whichever GPU holds it into a new one on the host, for the caller to free.
 */
spmv_status fetch_from_gpu(const void *array, int64_t bytes, void **copy);

#endif
