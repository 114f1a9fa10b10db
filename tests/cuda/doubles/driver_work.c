/* A double of the driver: modules, streams, events and graphs. Work is only queued, and nothing
 * runs until something waits for its stream, so a missing wait gives a wrong answer. */
#include "tests/cuda/doubles/driver.h"
#include "tests/cuda/doubles/threads.h"

#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { PARAMETER_BYTES = 512 };

/* A launch, a copy or an event. */
struct work {
  CUstream stream;
  const struct kernel_entry *entry;
  unsigned blocks, threads;
  unsigned long parameters[MOST_PARAMETERS][PARAMETER_BYTES / sizeof(long)];
  void *to;
  const void *from;
  size_t bytes;
  CUevent event;
  struct work *next;
};

struct CUgraph_st {
  struct work *first;
};
struct CUevent_st {
  struct timespec time;
  CUstream stream; /* on which it was last recorded */
};

static struct CUgraph_st queue, *capture;
static CUstream captured_stream;

static bool capture_is_invalid;
static _Thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static CUresult invalidate_capture(void) {
  capture_is_invalid = true;
  return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

bool double_is_capturing(void) { return capture; }

CUresult double_allows(bool waits) {
  if (!double_has_context())
    return CUDA_ERROR_INVALID_CONTEXT;
  return waits && capture && capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED ? invalidate_capture()
                                                                            : CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
  const CUstreamCaptureMode before = capture_mode;
  capture_mode = *mode;
  return *mode = before, CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
  double_counts.calls++;
  *status = capture && stream == captured_stream ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                                 : CU_STREAM_CAPTURE_STATUS_NONE;
  return double_allows(false);
}

static CUresult enqueue(struct work work) {
  double_counts.calls++;
  double_counts.launches += work.entry != NULL;
  double_counts.copies += work.to != NULL;
  if (double_allows(false))
    return double_allows(false);
  if (capture && work.stream != captured_stream)
    return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
  struct work **last = capture ? &capture->first : &queue.first;
  while (*last)
    last = &(*last)->next;
  if (!(*last = malloc(sizeof work)))
    return CUDA_ERROR_OUT_OF_MEMORY;
  work.next = NULL;
  **last = work;
  return CUDA_SUCCESS;
}

/* No stream waits for another here, not even for the default one. */
static void drain(CUstream stream, bool all) {
  for (struct work **link = &queue.first, *work = NULL; (work = *link);) {
    if (!all && work->stream != stream) {
      link = &work->next;
      continue;
    }
    void *parameters[MOST_PARAMETERS];
    for (int i = 0; i < MOST_PARAMETERS; i++)
      parameters[i] = work->parameters[i];
    if (work->entry)
      run_grid(work->entry, work->blocks, work->threads, parameters);
    else if (work->event)
      clock_gettime(CLOCK_MONOTONIC, &work->event->time);
    else if (work->bytes)
      memcpy(work->to, work->from, work->bytes);
    *link = work->next;
    free(work);
  }
}

void double_drain(void) { drain(NULL, true); }
/* This would wait for the captured stream too, which no mode allows. */
CUresult cuCtxSynchronize(void) {
  double_counts.calls++, double_counts.waits++;
  if (capture)
    return invalidate_capture();
  return double_allows(true) ? double_allows(true) : (double_drain(), CUDA_SUCCESS);
}
CUresult cuStreamSynchronize(CUstream stream) {
  double_counts.calls++, double_counts.waits++;
  return double_allows(true) ? double_allows(true) : (drain(stream, false), CUDA_SUCCESS);
}

static CUresult copy(void *to, bool to_device, const void *from, bool from_device, size_t bytes,
                     CUstream stream) {
  if (double_holds(to, bytes) != to_device || double_holds(from, bytes) != from_device)
    return CUDA_ERROR_INVALID_VALUE;
  return enqueue((struct work){stream, .to = to, .from = from, .bytes = bytes});
}
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
  return copy((void *)to, true, from, false, bytes, stream);
}
CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return copy(to, false, (void *)from, true, bytes, stream);
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return copy((void *)to, true, (void *)from, true, bytes, stream);
}

/* ---- Kernels ---- */

struct CUmod_st {
  void *library;
  int descriptor; /* kept open, so that no other module gets its name */
};

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  const Elf64_Ehdr *header = image;
  if (double_allows(true) || header->e_type != ET_DYN)
    return double_allows(true) ? double_allows(true) : CUDA_ERROR_INVALID_IMAGE;
  char path[64];
  size_t bytes = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
  int descriptor = memfd_create("module", MFD_CLOEXEC);
  snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  void *library = descriptor >= 0 && write(descriptor, image, bytes) == (ssize_t)bytes
                      ? dlopen(path, RTLD_NOW | RTLD_LOCAL)
                      : NULL;
  if (!library || !(*module = malloc(sizeof **module)))
    return CUDA_ERROR_INVALID_IMAGE;
  **module = (struct CUmod_st){library, descriptor};
  double_live_objects++;
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  if (double_allows(true))
    return double_allows(true);
  dlclose(module->library);
  close(module->descriptor);
  free(module);
  double_live_objects--;
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  char symbol[128];
  snprintf(symbol, sizeof symbol, "%s_entry", name);
  return (*function = dlsym(module->library, symbol)) ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

/* Any word of a parameter that is the address of mapped memory is taken for a pointer. */
static bool is_host_pointer(unsigned long word) {
  unsigned char resident = 0;
  return word >> 40 && !double_reaches((void *)word) &&
         mincore((void *)(word & -(unsigned long)getpagesize()), 1, &resident) == 0;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                        unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra) {
  struct work work = {stream, (const struct kernel_entry *)function, blocks, threads};
  if (!blocks || blocks > INT32_MAX || !threads || threads > 1024 ||
      grid_y * grid_z * block_y * block_z != 1 || shared_bytes || extra)
    return CUDA_ERROR_INVALID_VALUE;
  for (int i = 0; i < MOST_PARAMETERS && work.entry->parameter_bytes[i]; i++) {
    if (work.entry->parameter_bytes[i] > PARAMETER_BYTES)
      return CUDA_ERROR_INVALID_VALUE;
    memcpy(work.parameters[i], parameters[i], work.entry->parameter_bytes[i]);
    for (size_t j = 0; j < work.entry->parameter_bytes[i] / sizeof(long); j++)
      if (is_host_pointer(work.parameters[i][j]))
        return CUDA_ERROR_ILLEGAL_ADDRESS;
  }
  return enqueue(work);
}

/* ---- Events, streams and graphs ---- */

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  return (flags & ~(unsigned)CU_EVENT_DISABLE_TIMING) || !(*event = calloc(1, sizeof **event))
             ? CUDA_ERROR_INVALID_VALUE
             : (double_live_objects++, CUDA_SUCCESS);
}
CUresult cuEventDestroy(CUevent event) {
  drain(event->stream, false);
  return free(event), double_live_objects--, CUDA_SUCCESS;
}
CUresult cuEventRecord(CUevent event, CUstream stream) {
  /* An event stands for its last recording alone. */
  for (struct work *work = queue.first; work; work = work->next)
    if (work->event == event)
      *work = (struct work){work->stream, .next = work->next};
  event->stream = stream;
  return enqueue((struct work){stream, .event = event});
}
CUresult cuEventSynchronize(CUevent event) {
  return event ? cuStreamSynchronize(event->stream) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  *milliseconds = 1e3F * (float)(end->time.tv_sec - start->time.tv_sec) +
                  1e-6F * (float)(end->time.tv_nsec - start->time.tv_nsec);
  return end->time.tv_sec ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  return flags == CU_STREAM_NON_BLOCKING && (*stream = malloc(1)) ? CUDA_SUCCESS
                                                                  : CUDA_ERROR_NOT_SUPPORTED;
}
CUresult cuStreamDestroy(CUstream stream) {
  return drain(stream, false), free(stream), CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  if (capture || !stream || mode != CU_STREAM_CAPTURE_MODE_GLOBAL)
    return CUDA_ERROR_NOT_SUPPORTED;
  captured_stream = stream;
  capture_is_invalid = false;
  return (capture = calloc(1, sizeof *capture)) ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  *graph = capture;
  capture = NULL;
  if (capture_is_invalid)
    return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  return stream == captured_stream ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_UNMATCHED;
}

/* A graph is its own executable. */
CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags) {
  return *executable = (CUgraphExec)graph, flags ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;
}
CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return executable ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  CUresult result = CUDA_SUCCESS;
  for (struct work *work = ((CUgraph)executable)->first; work && !result; work = work->next) {
    work->stream = stream;
    result = enqueue(*work);
  }
  return result;
}

CUresult cuGraphDestroy(CUgraph graph) {
  for (struct work *work = graph->first, *next = NULL; work; work = next) {
    next = work->next;
    free(work);
  }
  free(graph);
  return CUDA_SUCCESS;
}
