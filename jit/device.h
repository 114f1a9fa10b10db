/* An NVIDIA GPU, through the plug-in that wraps its driver. Each call makes the device's context
 * current if it is not, and puts the caller's back. */
#ifndef SPMV_JIT_DEVICE_H
#define SPMV_JIT_DEVICE_H

#include "base/common.h"
#include "spmv_jit.h"

/* An open GPU, with the context to use on it. Whoever opens it must close it. */
struct device;

struct device_facts {
  char name[128];
  int capability;
};

enum { MAILBOX_BYTES = 64 };

enum direction { TO_DEVICE, TO_HOST, WITHIN_DEVICE };

/* A plug-in cannot see the library's symbols, so it is given record_failure as a pointer of this
 * type. */
typedef void failure_recorder(spmv_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The table of functions that the plug-in exports. */
struct driver {
  const char *version;
  spmv_status (*start)(failure_recorder *record);

  /* An ordinal of -1 is the device of the caller's context, or else the first. */
  spmv_status (*describe)(int ordinal, struct device_facts *facts);
  spmv_status (*open)(int ordinal, struct device **device);
  void (*close)(struct device *device);

  int (*ordinal_of)(const struct device *device);
  /* Finds the ordinal of the device whose memory a pointer is in, or -1 if there is none. */
  spmv_status (*find_owner)(const void *pointer, int *ordinal);

  /* The same for an operand of work on a stream. The last few that were on this device are not
   * looked up again. One that CUDA does not know is taken on trust during a capture. */
  spmv_status (*find_operand)(struct device *device, const void *pointer, void *stream,
                              int *ordinal);

  /* `release` waits as cuMemFree does. CUDA allows it and `unload` during a capture. */
  spmv_status (*allocate)(struct device *device, int64_t bytes, void **memory);
  void (*release)(struct device *device, void *memory);
  /* This uses the default stream. A copy to or from the host is complete when this returns. */
  spmv_status (*copy)(struct device *device, void *to, const void *from, int64_t bytes,
                      enum direction direction);
  /* Waits until the work on every stream has finished. */
  spmv_status (*wait)(struct device *device);

  /* The first notes that work is going on a stream, and makes no call to CUDA. The second waits as
   * `wait` does, but only if a stream other than the default has been noted since. */
  void (*note_stream)(struct device *device, void *stream);
  spmv_status (*wait_for_streams)(struct device *device);

  /* The mailbox is a little of the host's memory that a kernel can write. The first gives its
   * address, and the second reads it once the default stream has finished. */
  spmv_status (*open_mailbox)(struct device *device, void **address);
  spmv_status (*read_mailbox)(struct device *device, void *to, size_t bytes);

  /* Fills `functions` with the kernels named, up to a NULL name. */
  spmv_status (*load)(struct device *device, const void *cubin, const char *const *names,
                      void **module, void **functions);
  void (*unload)(struct device *device, void *module);
  /* This only enqueues the kernel. An empty grid does nothing. */
  spmv_status (*launch)(struct device *device, void *function, int64_t blocks, int threads,
                        void **arguments, void *stream);

  /* Runs `work` with the context current, for libraries that take it from there. The calls above
   * then need not ask which is current. */
  spmv_status (*within)(struct device *device, spmv_status (*work)(void *), void *argument);

  /* Measures, by the device's own clock, what `work` enqueues on the default stream. */
  spmv_status (*time)(struct device *device, spmv_status (*work)(void *), void *argument,
                      double *seconds);
};

/* Loads the plug-in and starts the driver, once. `driver` may be used after this has succeeded. */
spmv_status start_driver(void);
extern const struct driver *driver;

#endif
