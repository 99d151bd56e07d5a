// The CUDA driver API, loaded at run time. The prototypes follow cuda.h of CUDA 13.0; handles are plain pointers.
#pragma once
#include "binding.h"
#include "launch_queue.h"

namespace wb::driver {

using Handle = void*;

struct KernelNode {
  Handle function;
  unsigned grid[3], block[3], sharedBytes;
  void **parameters, **extra;
  Handle kernel, context;
};

#define WB_DRIVER_FUNCTIONS(X) \
  X(cuInit, unsigned) \
  X(cuDriverGetVersion, int*) \
  X(cuGetErrorName, int, const char**) \
  X(cuGetErrorString, int, const char**) \
  X(cuDeviceGetCount, int*) \
  X(cuDeviceGet, int*, int) \
  X(cuDeviceGetName, char*, int, int) \
  X(cuDeviceGetAttribute, int*, int, int) \
  X(cuDevicePrimaryCtxRetain, Handle*, int) \
  X(cuCtxSetCurrent, Handle) \
  X(cuStreamCreate, Handle*, unsigned) \
  X(cuStreamSynchronize, Handle) \
  X(cuMemGetInfo_v2, size_t*, size_t*) \
  X(cuMemAlloc_v2, void**, size_t) \
  X(cuMemFree_v2, void*) \
  X(cuMemHostAlloc, void**, size_t, unsigned) \
  X(cuStreamQuery, Handle) \
  X(cuMemsetD8Async, void*, unsigned char, size_t, Handle) \
  X(cuMemcpyHtoDAsync_v2, void*, const void*, size_t, Handle) \
  X(cuMemcpyDtoHAsync_v2, void*, const void*, size_t, Handle) \
  X(cuModuleLoadData, Handle*, const void*) \
  X(cuModuleUnload, Handle) \
  X(cuModuleGetFunction, Handle*, Handle, const char*) \
  X(cuFuncGetAttribute, int*, int, Handle) \
  X(cuFuncSetAttribute, Handle, int, int) \
  X(cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle, void**, void**) \
  X(cuGraphCreate, Handle*, unsigned) \
  X(cuGraphAddKernelNode_v2, Handle*, Handle, const Handle*, size_t, const KernelNode*) \
  X(cuGraphInstantiateWithFlags, Handle*, Handle, unsigned long long) \
  X(cuGraphExecKernelNodeSetParams_v2, Handle, Handle, const KernelNode*) \
  X(cuGraphLaunch, Handle, Handle) \
  X(cuGraphExecDestroy, Handle) \
  X(cuGraphDestroy, Handle) \
  X(cuEventCreate, Handle*, unsigned) \
  X(cuEventRecord, Handle, Handle) \
  X(cuEventSynchronize, Handle) \
  X(cuEventElapsedTime, float*, Handle, Handle)

#define WB_DECLARE(name, ...) inline int (*name)(__VA_ARGS__);
WB_DRIVER_FUNCTIONS(WB_DECLARE)

inline Handle queuedOn;
inline LaunchQueue* queue;

// The stream, once everything that was asked for earlier is on it.
inline Handle stream() {
  queue->drain();
  return queuedOn;
}

inline void check(int status) {
  if (status == 0) return;
  const char *name = "CUDA_ERROR_UNKNOWN", *text = "";
  cuGetErrorName(status, &name);
  cuGetErrorString(status, &text);
  // An illegal address, a timeout, an assert, or one of the other crashes that cuda.h says outlast their kernel.
  const bool isLasting = status == 700 || status == 702 || status == 710 || (status >= 714 && status <= 719);
  const char* remedy = isLasting ? ". A kernel crashed, and CUDA lets this process use neither the GPU nor the tensors on "
                                   "it again. Other variables and CPU tensors are whole: save them, then restart." : "";
  throw std::runtime_error(std::string(name ? name : "CUDA_ERROR_UNKNOWN") + ": " + (text ? text : "") + remedy);
}

}  // namespace wb::driver
