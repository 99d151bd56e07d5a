// Loads kernels and launches them, one by one or as a graph.
#include <cstring>
#include <vector>

#include "driver.h"

namespace wb {
namespace {

using namespace driver;

constexpr int MAX_THREADS_PER_BLOCK = 0, MAX_DYNAMIC_SHARED_BYTES = 8;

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

}  // namespace

void exposeLaunches(Napi::Object exports) {
  expose(exports, "cudaLoadKernel", cudaLoadKernel);
  expose(exports, "cudaPrepareLaunch", cudaPrepareLaunch);
  expose(exports, "cudaLaunch", cudaLaunch);
  expose(exports, "cudaLaunchHere", cudaLaunchHere);
  expose(exports, "cudaCreateGraph", cudaCreateGraph);
  expose(exports, "cudaReplay", cudaReplay);
}

}  // namespace wb
