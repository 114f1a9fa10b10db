#include "jit/device.h"

#include "jit/plugin.h"

#include <pthread.h>
#include <string.h>

const struct driver *driver;

static spmv_status find_driver(void) {
  const struct driver *plugin = plugin_open("cuda.so", SPMV_ERROR_DEVICE);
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
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  spmv_status status = driver ? SPMV_OK : find_driver();
  pthread_mutex_unlock(&lock);
  return status;
}
