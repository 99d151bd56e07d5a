// The pool that all CPU work shares.
#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>

namespace wb {

void setThreadCount(int count);
int threadCount();

using Range = std::function<void(int64_t begin, int64_t end)>;

// Calls `body` on ranges that cover [0, count), on up to `threads` threads, the caller's included.
void parallelFor(int64_t count, int64_t threads, const Range& body);

// How many threads a job that touches this many elements repays.
inline int64_t threadsFor(int64_t elements) { return 1 + elements / 32768; }

void copyInParallel(void* target, const void* source, size_t bytes);

}  // namespace wb
