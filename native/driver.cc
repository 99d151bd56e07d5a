// The CUDA driver API, loaded at run time. The prototypes follow cuda.h of CUDA 13.0; handles are plain pointers.
#include <cstring>
#include <vector>

#include "binding.h"
#include "launch_queue.h"

namespace wb {
namespace {

using Handle = void*;
constexpr int OUT_OF_MEMORY = 2, NOT_READY = 600;
constexpr unsigned MAPPED = 2;
constexpr unsigned NON_BLOCKING_STREAM = 1;
constexpr int MAX_THREADS_PER_BLOCK = 0, MAX_DYNAMIC_SHARED_BYTES = 8;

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

#define WB_DECLARE(name, ...) int (*name)(__VA_ARGS__);
WB_DRIVER_FUNCTIONS(WB_DECLARE)

int device;
Handle queuedOn;
LaunchQueue* queue;

// The stream, once everything that was asked for earlier is on it.
Handle stream() {
  queue->drain();
  return queuedOn;
}

void check(int status) {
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

Napi::Value cudaLoad(Call call) {
  const Library library(textOf(call[0]));
#define WB_BIND(name, ...) library.bind(name, #name);
  WB_DRIVER_FUNCTIONS(WB_BIND)
  int version;
  check(cuDriverGetVersion(&version));
  return numberOf(call, version);
}

Napi::Value cudaCountDevices(Call call) {
  int count;
  check(cuInit(0));
  check(cuDeviceGetCount(&count));
  return numberOf(call, count);
}

Napi::Value cudaOpen(Call call) {
  Handle context;
  char name[256];
  check(cuDeviceGet(&device, integerOf(call[0])));
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));
  check(cuStreamCreate(&queuedOn, NON_BLOCKING_STREAM));
  queue = new LaunchQueue([context] { cuCtxSetCurrent(context); });
  check(cuDeviceGetName(name, sizeof name, device));
  return Napi::String::New(call.Env(), name);
}

Napi::Value cudaAttribute(Call call) {
  int value;
  check(cuDeviceGetAttribute(&value, integerOf(call[0]), device));
  return numberOf(call, value);
}

Napi::Value cudaMemory(Call call) {
  size_t free, total;
  check(cuMemGetInfo_v2(&free, &total));
  auto memory = Napi::Object::New(call.Env());
  memory.Set("free", double(free));
  memory.Set("total", double(total));
  return memory;
}

Napi::Value cudaAllocate(Call call) {
  void* block = nullptr;
  const int status = cuMemAlloc_v2(&block, integerOf(call[0]));
  if (status != OUT_OF_MEMORY) check(status);
  return numberOf(call, status ? nullptr : block);
}

// Queued kernels may still be using the block.
void cudaFree(Call call) {
  check(cuStreamSynchronize(stream()));
  check(cuMemFree_v2(addressOf(call[0])));
}

void cudaClear(Call call) {
  queue->push([block = addressOf(call[0]), bytes = integerOf(call[1])] { check(cuMemsetD8Async(block, 0, bytes, queuedOn)); });
}

// A copy from pageable memory returns once the driver has taken the bytes, so the array may change afterwards.
void cudaWrite(Call call) {
  const Bytes source = bytesOf(call[1]);
  check(cuMemcpyHtoDAsync_v2(addressOf(call[0]), source.data, source.size, stream()));
}

void cudaRead(Call call) {
  const Bytes target = bytesOf(call[1]);
  check(cuMemcpyDtoHAsync_v2(target.data, addressOf(call[0]), target.size, stream()));
  check(cuStreamSynchronize(stream()));
}

void cudaSynchronize(Call) { check(cuStreamSynchronize(stream())); }

Napi::Value cudaMapHostMemory(Call call) {
  const size_t bytes = integerOf(call[0]);
  void* block;
  check(cuMemHostAlloc(&block, bytes, MAPPED));
  auto mapped = Napi::Object::New(call.Env());
  mapped.Set("address", numberOf(call, block));
  mapped.Set("buffer", Napi::ArrayBuffer::New(call.Env(), block, bytes));
  return mapped;
}

// A kernel that has crashed never raises the flag, so the stream is asked now and then.
void cudaAwaitFlag(Call call) {
  const uint32_t *flag = addressOf<uint32_t>(call[0]), value = integerOf(call[1]);
  const Handle awaited = stream();
  for (unsigned spins = 1; __atomic_load_n(flag, __ATOMIC_ACQUIRE) != value; spins++) {
    const int status = spins % 65536 ? NOT_READY : cuStreamQuery(awaited);
    if (status != NOT_READY) check(status);
  }
}

struct Module {
  Handle handle = nullptr;
  // Its launches may still be queued. After a crash there is nothing to unload, and others are told of it.
  ~Module() noexcept(false) {
    queue->push([handle = handle] {
      if (handle && cuStreamSynchronize(queuedOn) == 0) cuModuleUnload(handle);
    });
  }
};

Napi::Value cudaLoadKernel(Call call) {
  Module* module = new Module;
  auto loaded = Napi::Object::New(call.Env());
  loaded.Set("module", handleOf(call, module));
  Handle function;
  check(cuModuleLoadData(&module->handle, bytesOf(call[0]).data));
  check(cuModuleGetFunction(&function, module->handle, textOf(call[1]).c_str()));
  loaded.Set("kernel", numberOf(call, function));
  return loaded;
}

// Launches are checked later, on another thread, so one that the driver would refuse has to be found here.
void cudaPrepareLaunch(Call call) {
  const Handle function = addressOf(call[0]);
  const int threads = integerOf(call[1]), sharedBytes = integerOf(call[2]);
  int mostThreads, allowedBytes;
  check(cuFuncGetAttribute(&mostThreads, MAX_THREADS_PER_BLOCK, function));
  check(cuFuncGetAttribute(&allowedBytes, MAX_DYNAMIC_SHARED_BYTES, function));
  if (threads > mostThreads)
    throw std::runtime_error("this kernel has registers for " + std::to_string(mostThreads) + " threads a block, not " + std::to_string(threads));
  if (sharedBytes > allowedBytes && cuFuncSetAttribute(function, MAX_DYNAMIC_SHARED_BYTES, sharedBytes))
    throw std::runtime_error("this GPU cannot give a block " + std::to_string(sharedBytes) + " bytes of shared memory");
}

// One array holds the whole launch, since each separate argument would cost more than the call itself.
struct Launch {
  Handle function;
  unsigned grid[3], block[3], sharedBytes, argumentBytes;

  size_t words() const { return (sizeof *this + argumentBytes) / 8; }

  template <class Use> int asNode(Use use) {
    size_t size = argumentBytes;
    void *const BUFFER_POINTER = reinterpret_cast<void*>(1), *const BUFFER_SIZE = reinterpret_cast<void*>(2);
    void* extra[] = {BUFFER_POINTER, this + 1, BUFFER_SIZE, &size, nullptr};
    return use(KernelNode{function, {grid[0], grid[1], grid[2]}, {block[0], block[1], block[2]}, sharedBytes, nullptr, extra, nullptr, nullptr});
  }
};

// Launches that lie end to end.
struct Launches {
  std::vector<uint64_t> words;

  Launches() = default;
  explicit Launches(Bytes packed) : words(static_cast<uint64_t*>(packed.data), static_cast<uint64_t*>(packed.data) + packed.size / 8) {}

  // Stops at the first status that is not 0, and gives it.
  template <class Visit> int each(Visit visit) {
    for (size_t at = 0, index = 0; at < words.size(); index++) {
      Launch& launch = *reinterpret_cast<Launch*>(&words[at]);
      if (const int status = visit(launch, index, at)) return status;
      at += launch.words();
    }
    return 0;
  }

  void send() {
    check(each([](Launch& launch, size_t, size_t) {
      return launch.asNode([](const KernelNode& node) {
        return cuLaunchKernel(node.function, node.grid[0], node.grid[1], node.grid[2], node.block[0], node.block[1],
                              node.block[2], node.sharedBytes, queuedOn, nullptr, node.extra);
      });
    }));
  }
};

void cudaLaunch(Call call) {
  queue->push([launches = Launches(bytesOf(call[0]))]() mutable { launches.send(); });
}

void cudaLaunchHere(Call call) {
  queue->drain();
  Launches(bytesOf(call[0])).send();
}

class Graph {
 public:
  // The driver may have no memory for a graph. The launches must happen all the same.
  void replay(Launches& next) {
    isRefused = isRefused || (runnable ? update(next) : build(next)) != 0;
    if (isRefused) return next.send();
    last.words.swap(next.words);
    check(cuGraphLaunch(runnable, queuedOn));
  }

  ~Graph() {
    if (runnable) cuGraphExecDestroy(runnable);
    if (graph) cuGraphDestroy(graph);
  }

 private:
  int build(Launches& launches) {
    if (const int status = cuGraphCreate(&graph, 0)) return status;
    const int status = launches.each([&](Launch& launch, size_t index, size_t) {
      nodes.push_back(nullptr);
      const Handle* before = index ? &nodes[index - 1] : nullptr;
      return launch.asNode([&](const KernelNode& node) { return cuGraphAddKernelNode_v2(&nodes[index], graph, before, index > 0, &node); });
    });
    return status ? status : cuGraphInstantiateWithFlags(&runnable, graph, 0);
  }

  // Passes that are already queued keep their own parameters.
  int update(Launches& launches) {
    return launches.each([&](Launch& launch, size_t index, size_t at) {
      if (memcmp(&launch, &last.words[at], 8 * launch.words()) == 0) return 0;
      return launch.asNode([&](const KernelNode& node) { return cuGraphExecKernelNodeSetParams_v2(runnable, nodes[index], &node); });
    });
  }

  Handle graph = nullptr, runnable = nullptr;
  std::vector<Handle> nodes;
  Launches last;
  bool isRefused = false;
};

// Its passes may still be queued.
struct QueuedGraph {
  Graph* graph = new Graph;
  ~QueuedGraph() noexcept(false) {
    queue->push([graph = graph] { delete graph; });
  }
};

Napi::Value cudaCreateGraph(Call call) { return handleOf(call, new QueuedGraph); }

void cudaReplay(Call call) {
  queue->push([graph = objectOf<QueuedGraph>(call[0]).graph, launches = Launches(bytesOf(call[1]))]() mutable { graph->replay(launches); });
}

Napi::Value cudaCreateEvent(Call call) {
  Handle event;
  check(cuEventCreate(&event, 0));
  return numberOf(call, event);
}

void cudaRecordEvent(Call call) { check(cuEventRecord(addressOf(call[0]), stream())); }
void cudaAwaitEvent(Call call) { check(cuEventSynchronize(addressOf(call[0]))); }

Napi::Value cudaMillisecondsBetween(Call call) {
  float milliseconds;
  check(cuEventElapsedTime(&milliseconds, addressOf(call[0]), addressOf(call[1])));
  return numberOf(call, milliseconds);
}

}  // namespace

void enqueue(std::function<void(void* stream)> launch) {
  queue->push([launch = std::move(launch)] { launch(queuedOn); });
}

void exposeDriver(Napi::Object exports) {
#define WB_EXPOSE(name) expose(exports, #name, name)
  WB_EXPOSE(cudaLoad);
  WB_EXPOSE(cudaCountDevices);
  WB_EXPOSE(cudaOpen);
  WB_EXPOSE(cudaAttribute);
  WB_EXPOSE(cudaMemory);
  WB_EXPOSE(cudaAllocate);
  WB_EXPOSE(cudaFree);
  WB_EXPOSE(cudaClear);
  WB_EXPOSE(cudaWrite);
  WB_EXPOSE(cudaRead);
  WB_EXPOSE(cudaSynchronize);
  WB_EXPOSE(cudaMapHostMemory);
  WB_EXPOSE(cudaAwaitFlag);
  WB_EXPOSE(cudaLoadKernel);
  WB_EXPOSE(cudaPrepareLaunch);
  WB_EXPOSE(cudaLaunch);
  WB_EXPOSE(cudaLaunchHere);
  WB_EXPOSE(cudaCreateGraph);
  WB_EXPOSE(cudaReplay);
  WB_EXPOSE(cudaCreateEvent);
  WB_EXPOSE(cudaRecordEvent);
  WB_EXPOSE(cudaAwaitEvent);
  WB_EXPOSE(cudaMillisecondsBetween);
}

}  // namespace wb
