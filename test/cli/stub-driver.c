// Stands in for libcuda.so.1 and libnvrtc.so.13. Its GPUs load and launch kernels, but compute nothing.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int setting(const char* name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }

// When this library is preloaded, those named in STUB_MISSING are not found, wherever they are installed.
void* dlopen(const char* path, int flags) {
  void* (*next)(const char*, int) = dlsym(RTLD_NEXT, "dlopen");
  const char *missing = getenv("STUB_MISSING"), *name = path ? basename(path) : "";
  char absent[256];
  snprintf(absent, sizeof absent, "/absent/%s", name);
  return next(missing && *name && strstr(missing, name) ? absent : path, flags);
}

int cuDriverGetVersion(int* version) { *version = setting("STUB_VERSION", 13000); return 0; }
int cuInit(unsigned flags) {
  const char* visible = getenv("CUDA_VISIBLE_DEVICES");
  return visible && !*visible ? 100 : setting("STUB_INIT_STATUS", 0);
}
int cuGetErrorName(int status, const char** name) {
  *name = status == 100 ? "CUDA_ERROR_NO_DEVICE" : status == 803 ? "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH" : "CUDA_ERROR_INVALID_HANDLE";
  return 0;
}
int cuDeviceGetCount(int* count) { *count = 2; return 0; }
int cuDeviceGetName(char* name, int size, int device) { strcpy(name, "Stub"); return 0; }
// sm_90, with 100 of everything else.
int cuDeviceGetAttribute(int* value, int attribute, int device) { *value = attribute == 75 ? 9 : attribute == 76 ? 0 : 100; return 0; }
int cuFuncGetAttribute(int* value, int attribute, void* function) { *value = 1024; return 0; }

int cuMemGetInfo_v2(size_t* free, size_t* total) { *free = *total = 1ul << 32; return 0; }
int cuMemAlloc_v2(void** block, size_t bytes) { *block = malloc(bytes); return 0; }
int cuMemHostAlloc(void** block, size_t bytes, unsigned flags) { *block = calloc(1, bytes); return 0; }
int cuMemFree_v2(void* block) { free(block); return 0; }

// A module, and its kernel, is a flag that says whether it is still loaded. Each change adds + or - to STUB_MODULE_LOG.
static int setLoaded(atomic_bool* module, int isLoaded) {
  *module = isLoaded;
  FILE* log = getenv("STUB_MODULE_LOG") ? fopen(getenv("STUB_MODULE_LOG"), "a") : NULL;
  if (log) fputc(isLoaded ? '+' : '-', log), fclose(log);
  return 0;
}
int cuModuleLoadData(atomic_bool** module, const void* image) { return setLoaded(*module = malloc(sizeof **module), 1); }
int cuModuleUnload(atomic_bool* module) { return setLoaded(module, 0); }
int cuModuleGetFunction(void** function, void* module, const char* name) { *function = module; return 0; }
int cuLaunchKernel(atomic_bool* function) { return *function ? 0 : 400; }

// A program's machine code is its source.
int nvrtcVersion(int* major, int* minor) { *major = 13, *minor = 0; return 0; }
int nvrtcCreateProgram(char** program, const char* source) { *program = strdup(source); return 0; }
int nvrtcDestroyProgram(char** program) { free(*program); return 0; }
int nvrtcGetCUBINSize(char* program, size_t* size) { *size = strlen(program); return 0; }
int nvrtcGetCUBIN(char* program, char* cubin) { memcpy(cubin, program, strlen(program)); return 0; }
