// Scattering. Integer atomics give the same result in any order. Floats would not, so their targets are sorted and
// each bin adds its own run.
#pragma once
#include "merge.h"
#include "reducers.h"

namespace wb {

constexpr int SHARED_BINS = 4096;

template <class T> struct ScatterJob {
  const i64* targets;
  const T* source;
  T* result;
  const i64* order;
  i32* runs;
  i64 outer, length, inner, bins;
};

WB_INLINE i64 threadNumber() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }

// Into a zeroed result.
WB_INLINE void markLastWriters(const ScatterJob<i64>& job) {
  const i64 i = threadNumber();
  // Only the end of a run of equal targets can win, and the rest would queue on one address.
  if (i < job.length && (i + 1 == job.length || job.targets[i + 1] != job.targets[i])) atomicMax(job.result + job.targets[i], i + 1);
}

// Into a zeroed result. A small one is gathered in shared memory first, where collisions cost far less.
WB_INLINE void addIntegers(const ScatterJob<i64>& job) {
  __shared__ u64 gathered[SHARED_BINS];
  const i64 cells = job.outer * job.bins * job.inner, size = job.outer * job.length * job.inner;
  const bool isSmall = cells <= SHARED_BINS;
  u64* result = reinterpret_cast<u64*>(job.result);
  for (int i = threadIdx.x; isSmall && i < cells; i += blockDim.x) gathered[i] = 0;
  __syncthreads();
  for (i64 i = threadNumber(); i < size; i += i64(gridDim.x) * blockDim.x) {
    const i64 cell = size == job.length ? job.targets[i]
                                        : (i / job.inner / job.length * job.bins + job.targets[i / job.inner % job.length]) * job.inner + i % job.inner;
    if (isSmall) atomicAdd(gathered + cell, u64(job.source[i]));
    else atomicAdd(result + cell, u64(job.source[i]));
  }
  __syncthreads();
  for (int i = threadIdx.x; isSmall && i < cells; i += blockDim.x)
    if (gathered[i]) atomicAdd(result + i, gathered[i]);
}

// Writes where each bin's run begins and ends in the sorted order, into zeroed pairs.
template <class T> WB_INLINE void findRuns(const ScatterJob<T>& job) {
  const i64 i = threadNumber();
  if (i >= job.length) return;
  const i64 bin = job.targets[job.order[i]], before = i > 0 ? job.targets[job.order[i - 1]] : -1;
  if (bin != before) job.runs[2 * bin] = i;
  if (bin != before && i > 0) job.runs[2 * before + 1] = i;
  if (i == job.length - 1) job.runs[2 * bin + 1] = job.length;
}

template <class T> struct RunTotal : reducer::Total<T, 1> {
  WB_INLINE void merge(const RunTotal& other, int) { reducer::Total<T, 1>::merge(0, other, 0); }
};

// The block's x axis shares one element of the result.
template <class T> WB_INLINE void addRuns(const ScatterJob<T>& job) {
  const i64 cell = i64(blockIdx.x) * blockDim.y + threadIdx.y, line = cell / job.inner;
  const i64 slab = line / job.bins, bin = line - slab * job.bins;
  const T* source = job.source + slab * job.length * job.inner + (cell - line * job.inner);
  RunTotal<T> total = {};
  if (slab < job.outer) {
#pragma unroll 4
    for (i64 i = job.runs[2 * bin] + threadIdx.x, end = job.runs[2 * bin + 1]; i < end; i += blockDim.x)
      total.add(0, source[job.order[i] * job.inner]);
  }
  mergeInBlock(total, 0);
  if (slab < job.outer && threadIdx.x == 0) job.result[cell] = T(total.value(0));
}

}  // namespace wb
