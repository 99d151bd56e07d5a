// Stands in for libcuda.so.1 and libnvrtc.so.13. Its GPUs load and launch kernels, but compute nothing.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
// sm_90, with a memory clock of 10 GHz and 100 of everything else.
int cuDeviceGetAttribute(int* value, int attribute, int device) {
  *value = attribute == 75 ? 9 : attribute == 76 ? 0 : attribute == 36 ? 10000000 : 100;
  return 0;
}
int cuFuncGetAttribute(int* value, int attribute, void* function) { *value = 1024; return 0; }

int cuMemGetInfo_v2(size_t* free, size_t* total) { *free = *total = 1ul << 32; return 0; }
// Nothing reads a GPU's memory, so it is only addresses, and the same ones in every run.
int cuMemAlloc_v2(size_t* block, size_t bytes) {
  static size_t next = 1ul << 40;
  *block = next, next += bytes + 511 & ~511ul;
  return 0;
}
int cuMemHostAlloc(void** block, size_t bytes, unsigned flags) { *block = calloc(1, bytes); return 0; }

static int note(const char* logName, const char* text) {
  FILE* log = getenv(logName) ? fopen(getenv(logName), "a") : NULL;
  if (log) fputs(text, log), fclose(log);
  return 0;
}

// A module, and its kernel, is a flag that says whether it is still loaded. Each change adds + or - to STUB_MODULE_LOG.
static int setLoaded(atomic_bool* module, int isLoaded) {
  *module = isLoaded;
  return note("STUB_MODULE_LOG", isLoaded ? "+" : "-");
}
int cuModuleLoadData(atomic_bool** module, const void* image) { return setLoaded(*module = malloc(sizeof **module), 1); }
int cuModuleUnload(atomic_bool* module) { return setLoaded(module, 0); }
int cuModuleGetFunction(void** function, void* module, const char* name) { *function = module; return 0; }

typedef struct {
  atomic_bool* function;
  unsigned shape[7];
  void **parameters, **extra;
} KernelNode;

// A launch is its function, a hash of all else, and the size of its parameters. Running one adds a line to STUB_LAUNCH_LOG.
typedef struct {
  atomic_bool* function;
  size_t hash, bytes;
} Launch;

static Launch launchOf(const KernelNode* node) {
  size_t hash = 0;
  for (int i = 0; i < 7; i++) hash = hash * 1000003 + node->shape[i];
  for (size_t i = 0; i < *(size_t*)node->extra[3]; i++) hash = hash * 1000003 + ((unsigned char*)node->extra[1])[i];
  return (Launch){node->function, hash, *(size_t*)node->extra[3]};
}

static int run(Launch launch, const char* how) {
  char line[64];
  snprintf(line, sizeof line, "%s %zx %zu\n", how, launch.hash, launch.bytes);
  return *launch.function ? note("STUB_LAUNCH_LOG", line) : 400;
}

int cuLaunchKernel(atomic_bool* function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                   unsigned sharedBytes, void* stream, void** parameters, void** extra) {
  return run(launchOf(&(KernelNode){function, {gx, gy, gz, bx, by, bz, sharedBytes}, parameters, extra}), "alone");
}

// Only straight lines. Making one ready adds + to STUB_GRAPH_LOG, and destroying it -.
typedef struct {
  int count;
  Launch launches[256];
} Graph;

int cuGraphCreate(Graph** graph) { *graph = calloc(1, sizeof **graph); return 0; }
int cuGraphDestroy(Graph* graph) { free(graph); return 0; }
int cuGraphAddKernelNode_v2(Launch** added, Graph* graph, Launch** needs, size_t count, const KernelNode* node) {
  *added = graph->launches + graph->count++;
  **added = launchOf(node);
  return (graph->count == 1 ? count == 0 : count == 1 && *needs == *added - 1) ? 0 : 1;
}
int cuGraphInstantiateWithFlags(Graph** runnable, Graph* graph) {
  if (setting("STUB_GRAPH_STATUS", 0)) return setting("STUB_GRAPH_STATUS", 0);
  *runnable = graph;
  return note("STUB_GRAPH_LOG", "+");
}
int cuGraphExecDestroy(Graph* runnable) { return note("STUB_GRAPH_LOG", "-"); }
int cuGraphExecKernelNodeSetParams_v2(Graph* runnable, Launch* launch, const KernelNode* node) { *launch = launchOf(node); return 0; }
int cuGraphLaunch(Graph* runnable) {
  int status = 0;
  for (int i = 0; i < runnable->count && !status; i++) status = run(runnable->launches[i], i ? "along" : "graph");
  return status;
}

// A program's machine code is its source.
int nvrtcVersion(int* major, int* minor) { *major = 13, *minor = 0; return 0; }
int nvrtcCreateProgram(char** program, const char* source) { *program = strdup(source); return 0; }
static _Thread_local int (*isCancelled)(void*, void*);
static _Thread_local void* job;
int nvrtcSetFlowCallback(char* program, int (*callback)(void*, void*), void* payload) { isCancelled = callback, job = payload; return 0; }
// A source with STUB_SLOW_TEXT in it takes until the file STUB_GATE exists, and one with STUB_BAD_TEXT fails.
int nvrtcCompileProgram(char* program) {
  const char* slow = getenv("STUB_SLOW_TEXT");
  while (slow && strstr(program, slow) && access(getenv("STUB_GATE"), F_OK) && !isCancelled(job, NULL)) usleep(1000);
  return getenv("STUB_BAD_TEXT") && strstr(program, getenv("STUB_BAD_TEXT")) ? 6 : 0;
}
int nvrtcGetProgramLogSize(char* program, size_t* size) { *size = sizeof "refused"; return 0; }
int nvrtcGetProgramLog(char* program, char* log) { strcpy(log, "refused"); return 0; }
int nvrtcDestroyProgram(char** program) { free(*program); return 0; }
int nvrtcGetCUBINSize(char* program, size_t* size) { *size = strlen(program); return 0; }
int nvrtcGetCUBIN(char* program, char* cubin) { memcpy(cubin, program, strlen(program)); return 0; }
