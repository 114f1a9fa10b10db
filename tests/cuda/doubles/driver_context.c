/* A double of the driver: its one device, its context and its memory. Device memory is the heap, so
 * the sanitizer guards it, and it starts out as NaN. */
#include "tests/cuda/doubles/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int double_live_objects;

static bool has_fault(const char *fault) {
  const char *planted = getenv("DOUBLE_FAULT");
  return planted && strcmp(planted, fault) == 0;
}

CUresult cuInit(unsigned flags) {
  return flags                    ? CUDA_ERROR_INVALID_VALUE
         : has_fault("stub")      ? CUDA_ERROR_STUB_LIBRARY
         : has_fault("no-device") ? CUDA_ERROR_NO_DEVICE
                                  : CUDA_SUCCESS;
}
CUresult cuDriverGetVersion(int *version) {
  return *version = has_fault("old") ? 10020 : CUDA_VERSION, CUDA_SUCCESS;
}
CUresult cuGetErrorString(CUresult error, const char **text) {
  return *text = error ? "the double refused" : "no error", CUDA_SUCCESS;
}
CUresult cuDeviceGetCount(int *count) { return *count = 1, CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  return *device = 0, ordinal ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}
CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  return snprintf(name, (size_t)size, "test double %d", device), CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0;
  return device ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

static struct CUctx_st {
  int references;
} primary;
static _Thread_local int depth;

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  primary.references++;
  double_live_objects++;
  *context = &primary;
  return device ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  double_live_objects--;
  return device || primary.references-- == 0 ? CUDA_ERROR_INVALID_CONTEXT : CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return context == &primary && primary.references ? (depth++, CUDA_SUCCESS)
                                                   : CUDA_ERROR_INVALID_CONTEXT;
}
CUresult cuCtxPopCurrent(CUcontext *context) {
  return *context = &primary, depth ? (depth--, CUDA_SUCCESS) : CUDA_ERROR_INVALID_CONTEXT;
}
CUresult cuCtxGetCurrent(CUcontext *context) {
  return *context = depth ? &primary : NULL, CUDA_SUCCESS;
}
CUresult cuCtxGetDevice(CUdevice *device) { return *device = 0, double_allows(false); }

static struct allocation {
  char *start;
  size_t bytes;
  struct allocation *next;
} *allocations;
static size_t allocated;

bool double_holds(const void *address, size_t bytes) {
  for (const struct allocation *a = allocations; a; a = a->next)
    if ((uintptr_t)address >= (uintptr_t)a->start &&
        (uintptr_t)address + bytes <= (uintptr_t)a->start + a->bytes)
      return true;
  return false;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  const char *limit = getenv("DOUBLE_MEMORY");
  void *start = NULL;
  if (double_allows(true) || !bytes)
    return bytes ? double_allows(true) : CUDA_ERROR_INVALID_VALUE;
  struct allocation *made = malloc(sizeof *made);
  if (!made || (limit && allocated + bytes > strtoull(limit, NULL, 10)) ||
      posix_memalign(&start, 256, bytes)) {
    free(made);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  *made = (struct allocation){memset(start, 0xff, bytes), bytes, allocations};
  allocations = made;
  allocated += bytes;
  double_live_objects++;
  *address = (CUdeviceptr)start;
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
  struct allocation **link = &allocations;
  while (*link && (CUdeviceptr)(*link)->start != address)
    link = &(*link)->next;
  struct allocation *found = *link;
  if (double_allows(true) || !found)
    return found ? double_allows(true) : CUDA_ERROR_INVALID_VALUE;
  double_drain();
  *link = found->next;
  allocated -= found->bytes;
  double_live_objects--;
  free(found->start);
  free(found);
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr pointer) {
  if (has_fault("crashed"))
    return CUDA_ERROR_ILLEGAL_ADDRESS;
  if (attribute != CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL || !double_holds((void *)pointer, 1))
    return CUDA_ERROR_INVALID_VALUE;
  *(int *)data = 0;
  return CUDA_SUCCESS;
}
