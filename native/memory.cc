// Host memory, and weak references that can be polled. WeakRef and finalizers wait for the event loop, which a
// synchronous training loop never lets turn; these are cleared by the collection itself.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#include "binding.h"
#include "cpu/threads.h"

namespace wb {
namespace {

struct Watched {
  napi_ref owner;
  double id;
};
thread_local std::vector<Watched> watched;

void watch(Call call) { watched.push_back({weakReferenceTo(call[0]), call[1].As<Napi::Number>().DoubleValue()}); }

Napi::Value takeCollected(Call call) {
  std::vector<double> ids;
  const auto isCollected = [&](const Watched& entry) {
    if (isAlive(call.Env(), entry.owner)) return false;
    napi_delete_reference(call.Env(), entry.owner);
    ids.push_back(entry.id);
    return true;
  };
  const size_t from = std::min<size_t>(integerOf(call[0]), watched.size());
  watched.erase(std::remove_if(watched.begin() + from, watched.end(), isCollected), watched.end());
  auto result = Napi::Float64Array::New(call.Env(), ids.size());
  std::copy(ids.begin(), ids.end(), result.Data());
  return result;
}

// From this size on, blocks are mapped directly, so that freeing one always returns it to the system.
#ifdef __SANITIZE_ADDRESS__
constexpr size_t MAPPED_FROM = SIZE_MAX;  // AddressSanitizer guards only the heap.
#else
constexpr size_t MAPPED_FROM = 1 << 18;
#endif
constexpr size_t HUGE_PAGE = 1 << 21;
constexpr size_t SLAB = 32 * HUGE_PAGE, MOST_CUT = SLAB / 8;

char* mapPages(size_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  madvise(pages, bytes, MADV_HUGEPAGE);
  return static_cast<char*>(pages);
}

// Blocks too small for huge pages of their own share them with their neighbours. Each is still unmapped alone.
char* cutFromSlab(size_t bytes) {
  static const size_t page = sysconf(_SC_PAGESIZE);
  thread_local char* next = nullptr;
  thread_local size_t left = 0;
  const size_t length = (bytes + page - 1) / page * page;
  if (length > left) {
    char* const slab = mapPages(SLAB);
    if (!slab) return mapPages(bytes);
    if (left) munmap(next, left);
    next = slab, left = SLAB;
  }
  left -= length;
  return std::exchange(next, next + length);
}

Napi::Value hostAllocate(Call call) {
  const size_t bytes = integerOf(call[0]);
  void* block;
  if (bytes < MAPPED_FROM) return numberOf(call, posix_memalign(&block, 64, bytes) ? nullptr : block);
  return numberOf(call, bytes <= MOST_CUT ? cutFromSlab(bytes) : mapPages(bytes));
}

void hostFree(Call call) {
  const size_t bytes = integerOf(call[1]);
  if (bytes < MAPPED_FROM) free(addressOf(call[0]));
  else munmap(addressOf(call[0]), bytes);
}

void hostWrite(Call call) {
  const Bytes source = bytesOf(call[1]);
  copyInParallel(addressOf(call[0]), source.data, source.size);
}

void hostRead(Call call) {
  const Bytes target = bytesOf(call[1]);
  // A new array has no pages yet, and taking them 4 KiB at a time costs several times the copy.
  const uintptr_t first = (uintptr_t(target.data) + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
  const uintptr_t end = (uintptr_t(target.data) + target.size) / HUGE_PAGE * HUGE_PAGE;
  if (first < end) madvise(reinterpret_cast<void*>(first), end - first, MADV_HUGEPAGE);
  copyInParallel(target.data, addressOf(call[0]), target.size);
}

Napi::Value hostReadFile(Call call) {
  char* const target = addressOf<char>(call[0]);
  const int64_t bytes = integerOf(call[1]), descriptor = integerOf(call[2]), offset = integerOf(call[3]);
  std::atomic<bool> isWhole = true;
  parallelFor(bytes, threadsFor(bytes / 16), [&](int64_t begin, int64_t end) {
    for (ssize_t count; begin < end && isWhole; begin += count)
      if ((count = pread(descriptor, target + begin, end - begin, offset + begin)) <= 0) isWhole = false;
  });
  return Napi::Boolean::New(call.Env(), isWhole);
}

}  // namespace

void exposeMemory(Napi::Object exports) {
  expose(exports, "watch", watch);
  expose(exports, "takeCollected", takeCollected);
  expose(exports, "hostAllocate", hostAllocate);
  expose(exports, "hostFree", hostFree);
  expose(exports, "hostWrite", hostWrite);
  expose(exports, "hostRead", hostRead);
  expose(exports, "hostReadFile", hostReadFile);
}

}  // namespace wb
