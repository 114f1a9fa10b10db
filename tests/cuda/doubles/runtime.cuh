/* The few calls of CUDA's runtime that ahead-of-time output makes, on the double of the driver. */
#include <cuda.h>

typedef CUresult cudaError_t;
typedef CUstream cudaStream_t;
#define cudaSuccess CUDA_SUCCESS
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };

static CUcontext context;
static CUresult started =
    cuDevicePrimaryCtxRetain(&context, 0) ? CUDA_ERROR_UNKNOWN : cuCtxPushCurrent(context);

static CUresult cudaMalloc(void **memory, size_t bytes) {
  return started ? started : cuMemAlloc((CUdeviceptr *)memory, bytes);
}
static CUresult cudaFree(void *memory) {
  return memory ? cuMemFree((CUdeviceptr)memory) : CUDA_SUCCESS;
}
static CUresult cudaDeviceSynchronize() { return cuCtxSynchronize(); }

static CUresult cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  if (!bytes)
    return CUDA_SUCCESS;
  CUresult result = kind == cudaMemcpyHostToDevice
                        ? cuMemcpyHtoDAsync((CUdeviceptr)to, from, bytes, nullptr)
                        : cuMemcpyDtoHAsync(to, (CUdeviceptr)from, bytes, nullptr);
  return result ? result : cuStreamSynchronize(nullptr);
}

#define cudaLaunchKernel(kernel, blocks, threads, arguments, shared, stream)                       \
  cuLaunchKernel((CUfunction) & entry_of<kernel>::entry, blocks, 1, 1, threads, 1, 1, shared,      \
                 stream, arguments, nullptr)
