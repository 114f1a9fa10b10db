#include "jit/device.h"

#include "base/threads/lock.h"
#include "jit/plugin.h"

#include <string.h>

const struct driver *driver;

static spmv_status find_driver(void) {
  const struct driver *plugin = plugin_open("cuda.so", SPMV_ERROR_DEVICE);
  if (!plugin && spmv_last_status() == SPMV_ERROR_MEMORY)
    return SPMV_ERROR_MEMORY;
  if (!plugin && strstr(spmv_last_error(), "libcuda.so.1: cannot open"))
    return FAIL(SPMV_ERROR_DEVICE, "there is no NVIDIA driver on this machine (%s)",
                spmv_last_error());
  if (!plugin && strstr(spmv_last_error(), "undefined symbol"))
    return FAIL(SPMV_ERROR_DEVICE,
                "the NVIDIA driver is too old for the toolkit that spmv-jit was built with (%s)",
                spmv_last_error());
  if (!plugin)
    return FAIL(SPMV_ERROR_DEVICE,
                "CUDA is not available (%s); install the CUDA toolkit and build spmv-jit again",
                spmv_last_error());
  TRY(plugin->start(record_failure));
  driver = plugin;
  return SPMV_OK;
}

spmv_status start_driver(void) {
  static struct lock lock;
  lock_acquire(&lock);
  spmv_status status = driver ? SPMV_OK : find_driver();
  lock_release(&lock);
  return status;
}
