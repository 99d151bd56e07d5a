// Opens the GPU, and handles its memory, copies and waits.
#include "driver.h"

namespace wb {
namespace {

using namespace driver;

constexpr int OUT_OF_MEMORY = 2, NOT_READY = 600;
constexpr unsigned MAPPED = 2;
constexpr unsigned NON_BLOCKING_STREAM = 1;

int device;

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
  WB_EXPOSE(cudaCreateEvent);
  WB_EXPOSE(cudaRecordEvent);
  WB_EXPOSE(cudaAwaitEvent);
  WB_EXPOSE(cudaMillisecondsBetween);
}

}  // namespace wb
