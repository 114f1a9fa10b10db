/* The plug-in that implements jit/device.h with CUDA's driver API. */
#include "jit/device.h"

#include <cuda.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A solver goes round about this many vectors. */
enum { KNOWN_OPERANDS = 16 };

struct device {
  CUcontext context;
  CUdevice handle;
  bool retained; /* it is the primary context, and not the caller's own */
  atomic_bool has_streams_busy;
  void *mailbox; /* NULL until it is asked for */
  _Atomic(const void *) known[KNOWN_OPERANDS];
  atomic_uint next_known;
};

static failure_recorder *record;

static spmv_status checked(CUresult result, const char *action) {
  const char *cause = NULL;
  if (result == CUDA_SUCCESS)
    return SPMV_OK;
  spmv_status status = result == CUDA_ERROR_OUT_OF_MEMORY ? SPMV_ERROR_MEMORY : SPMV_ERROR_DEVICE;
  record(status, "CUDA could not %s: %s (error %d)", action,
         cuGetErrorString(result, &cause) == CUDA_SUCCESS ? cause : "unknown", (int)result);
  return status;
}

/* The device whose context this thread has current, because it is inside WITHIN; or NULL. */
static _Thread_local const struct device *entered;

struct visit {
  const struct device *outer;
  bool pushed;
};

static CUresult enter(const struct device *device, struct visit *visit) {
  CUcontext current = entered ? entered->context : NULL;
  CUresult result = current ? CUDA_SUCCESS : cuCtxGetCurrent(&current);
  *visit = (struct visit){entered, current != device->context};
  if (!result && visit->pushed)
    result = cuCtxPushCurrent(device->context);
  entered = result ? entered : device;
  return result;
}

static CUresult leave(const struct visit *visit, CUresult result) {
  if (visit->pushed)
    cuCtxPopCurrent(&(CUcontext){NULL});
  entered = visit->outer;
  return result;
}

#define WITHIN(device, call)                                                                       \
  __extension__({                                                                                  \
    struct visit visit;                                                                            \
    CUresult refusal = enter(device, &visit);                                                      \
    refusal ? refusal : leave(&visit, call);                                                       \
  })

static spmv_status refuse(const char *message) {
  record(SPMV_ERROR_DEVICE, "%s", message);
  return SPMV_ERROR_DEVICE;
}

static spmv_status start(failure_recorder *recorder) {
  int version = 0;
  record = recorder;
  CUresult result = cuInit(0);
  if (result == CUDA_ERROR_STUB_LIBRARY)
    return refuse("there is no NVIDIA driver on this machine, only the toolkit's stub of it");
  if (result == CUDA_ERROR_NO_DEVICE)
    return refuse("the NVIDIA driver finds no GPU; check CUDA_VISIBLE_DEVICES");
  if (!result)
    result = cuDriverGetVersion(&version);
  /* A cubin runs on any driver of its toolkit's major version, or of a later one. */
  if (result || version / 1000 >= CUDA_VERSION / 1000)
    return checked(result, "start");
  record(SPMV_ERROR_DEVICE,
         "the NVIDIA driver is too old: it supports CUDA %d.%d, and spmv-jit was built with %d.%d",
         version / 1000, version % 1000 / 10, CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10);
  return SPMV_ERROR_DEVICE;
}

/* Finds a device by its ordinal. `context` gets the caller's current context if that is on the
 * device, and otherwise NULL. */
static spmv_status find_device(int ordinal, CUdevice *handle, CUcontext *context) {
  CUdevice current = 0;
  int count = 0;
  CUresult result = cuDeviceGetCount(&count);
  if (!result && larger(ordinal, 0) >= count) {
    record(SPMV_ERROR_DEVICE, "there is no GPU cuda:%d; this machine has %d",
           (int)larger(ordinal, 0), count);
    return SPMV_ERROR_DEVICE;
  }
  if (!result)
    result = cuDeviceGet(handle, (int)larger(ordinal, 0));
  if (!result)
    result = cuCtxGetCurrent(context);
  if (!result && *context)
    result = cuCtxGetDevice(&current);
  if (!result && *context && ordinal < 0)
    *handle = current;
  if (!result && *handle != current)
    *context = NULL;
  return checked(result, "find the GPU");
}

static spmv_status describe(int ordinal, struct device_facts *facts) {
  CUdevice handle = 0;
  int major = 0, minor = 0;
  if (find_device(ordinal, &handle, &(CUcontext){NULL}))
    return SPMV_ERROR_DEVICE;
  CUresult result = cuDeviceGetName(facts->name, sizeof facts->name, handle);
  if (!result)
    result = cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, handle);
  if (!result)
    result = cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, handle);
  facts->capability = 10 * major + minor;
  return checked(result, "describe the GPU");
}

static spmv_status open_device(int ordinal, struct device **device) {
  struct device *made = calloc(1, sizeof *made);
  spmv_status status = made ? find_device(ordinal, &made->handle, &made->context)
                            : checked(CUDA_ERROR_OUT_OF_MEMORY, "be opened");
  /* A context that only another handle has made current may not outlive that handle. */
  if (!status && (!made->context || (entered && entered->retained))) {
    status = checked(cuDevicePrimaryCtxRetain(&made->context, made->handle), "make a context");
    made->retained = true;
  }
  if (status)
    free(made);
  else
    *device = made;
  return status;
}

/* A garbage collector may free a plan in the middle of a capture. CUDA would refuse that, and
 * invalidate the capture, unless this thread is in the relaxed mode. One argument is not null. */
static CUresult discard(CUdeviceptr memory, CUmodule module, void *mailbox) {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  cuThreadExchangeStreamCaptureMode(&mode);
  const CUresult result = module    ? cuModuleUnload(module)
                          : mailbox ? cuMemFreeHost(mailbox)
                                    : cuMemFree(memory);
  cuThreadExchangeStreamCaptureMode(&mode);
  return result;
}

static void close_device(struct device *device) {
  if (device->mailbox)
    WITHIN(device, discard(0, NULL, device->mailbox));
  if (device->retained)
    cuDevicePrimaryCtxRelease(device->handle);
  free(device);
}

static int ordinal_of(const struct device *device) { return device->handle; }

static spmv_status find_owner(const void *pointer, int *ordinal) {
  const CUresult result =
      cuPointerGetAttribute(ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, (CUdeviceptr)pointer);
  if (result != CUDA_ERROR_INVALID_VALUE)
    return checked(result, "look up a pointer");
  *ordinal = -1;
  return SPMV_OK;
}

/* Memory that is allocated inside a capture need not be mapped until the graph is launched. */
static spmv_status find_operand(struct device *device, const void *pointer, void *stream,
                                int *ordinal) {
  *ordinal = device->handle;
  for (int i = 0; i < KNOWN_OPERANDS; i++)
    if (device->known[i] == pointer)
      return SPMV_OK;
  const spmv_status status = find_owner(pointer, ordinal);
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  if (!status && *ordinal == device->handle)
    device->known[device->next_known++ % KNOWN_OPERANDS] = pointer;
  else if (!status && *ordinal < 0 && !WITHIN(device, cuStreamIsCapturing(stream, &capture)) &&
           capture == CU_STREAM_CAPTURE_STATUS_ACTIVE)
    *ordinal = device->handle;
  return status;
}

static spmv_status allocate(struct device *device, int64_t bytes, void **memory) {
  CUdeviceptr address = 0;
  CUresult result = WITHIN(device, cuMemAlloc(&address, (size_t)larger(bytes, 1)));
  *memory = result ? NULL : (void *)address;
  if (result != CUDA_ERROR_OUT_OF_MEMORY)
    return checked(result, "allocate memory");
  record(SPMV_ERROR_MEMORY, "the GPU has too little memory for %lld more bytes", (long long)bytes);
  return SPMV_ERROR_MEMORY;
}

static void release(struct device *device, void *memory) {
  if (memory)
    WITHIN(device, discard((CUdeviceptr)memory, NULL, NULL));
}

static CUresult copy_bytes(void *to, const void *from, size_t bytes, enum direction direction) {
  if (direction == WITHIN_DEVICE)
    return cuMemcpyDtoDAsync((CUdeviceptr)to, (CUdeviceptr)from, bytes, NULL);
  /* Even a plain copy from the host may return early, and another stream would not wait for it. */
  CUresult result = direction == TO_DEVICE ? cuMemcpyHtoDAsync((CUdeviceptr)to, from, bytes, NULL)
                                           : cuMemcpyDtoHAsync(to, (CUdeviceptr)from, bytes, NULL);
  return result ? result : cuStreamSynchronize(NULL);
}

static spmv_status copy(struct device *device, void *to, const void *from, int64_t bytes,
                        enum direction direction) {
  return bytes ? checked(WITHIN(device, copy_bytes(to, from, (size_t)bytes, direction)),
                         "copy memory")
               : SPMV_OK;
}

static spmv_status wait_for(struct device *device) {
  const spmv_status status = checked(WITHIN(device, cuCtxSynchronize()), "finish its work");
  if (!status)
    device->has_streams_busy = false;
  return status;
}

static void note_stream(struct device *device, void *stream) {
  if (stream)
    atomic_store_explicit(&device->has_streams_busy, true, memory_order_relaxed);
}

/* The stream itself may have been destroyed by now, and an event would cost each product two calls.
 */
static spmv_status wait_for_streams(struct device *device) {
  return device->has_streams_busy ? wait_for(device) : SPMV_OK;
}

static spmv_status open_mailbox(struct device *device, void **address) {
  const CUresult result = device->mailbox
                              ? CUDA_SUCCESS
                              : WITHIN(device, cuMemAllocHost(&device->mailbox, MAILBOX_BYTES));
  *address = device->mailbox = result ? NULL : device->mailbox;
  return checked(result, "allocate memory on the host");
}

static spmv_status read_mailbox(struct device *device, void *to, size_t bytes) {
  const CUresult result = WITHIN(device, cuStreamSynchronize(NULL));
  memcpy(to, device->mailbox, bytes);
  return checked(result, "finish its work");
}

static CUresult load_functions(const void *cubin, const char *const *names, CUmodule *module,
                               CUfunction *functions) {
  CUresult result = cuModuleLoadData(module, cubin);
  if (result)
    return result;
  for (int i = 0; names[i] && !result; i++)
    result = cuModuleGetFunction(&functions[i], *module, names[i]);
  if (result)
    cuModuleUnload(*module);
  return result;
}

static spmv_status load(struct device *device, const void *cubin, const char *const *names,
                        void **module, void **functions) {
  CUmodule loaded = NULL;
  CUresult result = WITHIN(device, load_functions(cubin, names, &loaded, (CUfunction *)functions));
  *module = result ? NULL : loaded;
  return checked(result, "load the kernel");
}

static void unload(struct device *device, void *module) {
  if (module)
    WITHIN(device, discard(0, module, NULL));
}

static spmv_status launch(struct device *device, void *function, int64_t blocks, int threads,
                          void **arguments, void *stream) {
  if (blocks > INT32_MAX)
    return refuse("the kernel needs more than the 2^31 - 1 blocks that a grid can have");
  return blocks ? checked(WITHIN(device,
                                 cuLaunchKernel(function, (unsigned)blocks, 1, 1, (unsigned)threads,
                                                1, 1, 0, stream, arguments, NULL)),
                          "launch the kernel")
                : SPMV_OK;
}

static spmv_status within(struct device *device, spmv_status (*work)(void *), void *argument) {
  spmv_status status = SPMV_OK;
  CUresult result = WITHIN(device, (status = work(argument), CUDA_SUCCESS));
  return status ? status : checked(result, "use its context");
}

static CUresult time_between_events(spmv_status (*work)(void *), void *argument,
                                    spmv_status *status, float *milliseconds) {
  CUevent events[2] = {NULL, NULL};
  CUresult result = cuEventCreate(&events[0], CU_EVENT_DEFAULT);
  if (!result)
    result = cuEventCreate(&events[1], CU_EVENT_DEFAULT);
  if (!result)
    result = cuEventRecord(events[0], NULL);
  if (!result)
    *status = work(argument);
  if (!result)
    result = cuEventRecord(events[1], NULL);
  if (!result)
    result = cuEventSynchronize(events[1]);
  if (!result)
    result = cuEventElapsedTime(milliseconds, events[0], events[1]);
  for (int i = 0; i < 2 && events[i]; i++)
    cuEventDestroy(events[i]);
  return result;
}

static spmv_status time_work(struct device *device, spmv_status (*work)(void *), void *argument,
                             double *seconds) {
  spmv_status status = SPMV_OK;
  float milliseconds = 0;
  CUresult result = WITHIN(device, time_between_events(work, argument, &status, &milliseconds));
  *seconds = 1e-3 * milliseconds;
  return status ? status : checked(result, "time the kernel");
}

__attribute__((visibility("default"))) const struct driver spmv_jit_plugin = {SPMV_JIT_VERSION,
                                                                              start,
                                                                              describe,
                                                                              open_device,
                                                                              close_device,
                                                                              ordinal_of,
                                                                              find_owner,
                                                                              find_operand,
                                                                              allocate,
                                                                              release,
                                                                              copy,
                                                                              wait_for,
                                                                              note_stream,
                                                                              wait_for_streams,
                                                                              open_mailbox,
                                                                              read_mailbox,
                                                                              load,
                                                                              unload,
                                                                              launch,
                                                                              within,
                                                                              time_work};
