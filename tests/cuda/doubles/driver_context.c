/* A double of the driver: its one device, its context and its memory. Device memory is the heap, so
 * the sanitizer guards it, and it starts out as NaN. */
#include "tests/cuda/doubles/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int double_live_objects;
struct double_counts double_counts;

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
  double_counts.calls++;
  return context == &primary && primary.references ? (depth++, CUDA_SUCCESS)
                                                   : CUDA_ERROR_INVALID_CONTEXT;
}
CUresult cuCtxPopCurrent(CUcontext *context) {
  double_counts.calls++;
  return *context = &primary, depth ? (depth--, CUDA_SUCCESS) : CUDA_ERROR_INVALID_CONTEXT;
}
CUresult cuCtxGetCurrent(CUcontext *context) {
  double_counts.calls++;
  return *context = depth ? &primary : NULL, CUDA_SUCCESS;
}
bool double_has_context(void) { return depth > 0; }
CUresult cuCtxGetDevice(CUdevice *device) { return *device = 0, double_allows(false); }

/* An allocation inside a capture is a graph's, which cuPointerGetAttribute does not know. */
enum memory { ON_DEVICE, PINNED, OF_GRAPH };

static struct allocation {
  char *start;
  size_t bytes;
  enum memory kind;
  struct allocation *next;
} *allocations;
static size_t allocated;

static const struct allocation *find_allocation(const void *address, size_t bytes) {
  const struct allocation *a = allocations;
  while (a && !((uintptr_t)address >= (uintptr_t)a->start &&
                (uintptr_t)address + bytes <= (uintptr_t)a->start + a->bytes))
    a = a->next;
  return a;
}

bool double_holds(const void *address, size_t bytes) {
  const struct allocation *found = find_allocation(address, bytes);
  return found && found->kind != PINNED;
}

bool double_reaches(const void *address) { return find_allocation(address, 0); }

static CUresult allocate(void **address, size_t bytes, enum memory kind) {
  const char *limit = getenv("DOUBLE_MEMORY");
  const CUresult refusal = bytes ? double_allows(kind != OF_GRAPH) : CUDA_ERROR_INVALID_VALUE;
  void *start = NULL;
  double_counts.calls++;
  if (refusal)
    return refusal;
  struct allocation *made = malloc(sizeof *made);
  if (!made || (limit && allocated + bytes > strtoull(limit, NULL, 10)) ||
      posix_memalign(&start, 256, bytes)) {
    free(made);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  *made = (struct allocation){memset(start, 0xff, bytes), bytes, kind, allocations};
  allocations = made;
  allocated += bytes;
  double_live_objects++;
  *address = start;
  return CUDA_SUCCESS;
}

/* Like the driver's own, it waits for the whole device. */
static CUresult release(const void *address, enum memory kind) {
  struct allocation **link = &allocations;
  while (*link && ((*link)->start != address || (*link)->kind != kind))
    link = &(*link)->next;
  struct allocation *found = *link;
  double_counts.calls++;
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

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  return allocate((void **)address, bytes, ON_DEVICE);
}
CUresult cuMemFree(CUdeviceptr address) { return release((void *)address, ON_DEVICE); }
CUresult cuMemAllocHost(void **address, size_t bytes) { return allocate(address, bytes, PINNED); }
CUresult cuMemFreeHost(void *address) { return release(address, PINNED); }

/* These two work only inside a capture. The memory lasts as long as the process. */
CUresult cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream) {
  return stream && double_is_capturing() ? allocate((void **)address, bytes, OF_GRAPH)
                                         : CUDA_ERROR_NOT_SUPPORTED;
}
CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return stream && double_is_capturing() && double_holds((void *)address, 1)
             ? CUDA_SUCCESS
             : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr pointer) {
  double_counts.calls++;
  if (has_fault("crashed"))
    return CUDA_ERROR_ILLEGAL_ADDRESS;
  const struct allocation *found = find_allocation((void *)pointer, 1);
  if (attribute != CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL || !found || found->kind == OF_GRAPH)
    return CUDA_ERROR_INVALID_VALUE;
  *(int *)data = 0;
  return CUDA_SUCCESS;
}
