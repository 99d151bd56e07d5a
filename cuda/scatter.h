// Scattering into bins. Integer atomics give the same result in any order. Floats would not, so their targets are
// sorted and each bin adds its own run.
#pragma once
#include "access.h"
#include "merge.h"
#include "reducers.h"

namespace wb {

constexpr int SHARED_BINS = 4096;

// Elements are [outer, length, inner] and cells [outer, bins, inner]. See Bulk in kernel/engine/work.ts.
template <class T, class Target, class Index> struct ScatterJob {
  const Target* targets;
  const T* source;
  T* result;
  // For floats: the targets' keys, their sorted order, and where each key's run begins and ends in it.
  Index* keys;
  const i64* order;
  i32* runs;
  i64 size, cells, targetCount, sharesTargets;
  Divisor length, inner, bins;

  struct Element {
    Index cell, along;
  };

  WB_INLINE Element elementAt(Index i) const {
    const Index line = inner.divide(i), slab = length.divide(line), along = line - slab * Index(length.value);
    const Index bin = targets[sharesTargets ? along : i];
    return {(slab * Index(bins.value) + bin - line) * Index(inner.value) + i, along};
  }

  WB_INLINE Index keyAt(Index i) const { return sharesTargets ? Index(targets[i]) : elementAt(i).cell; }
};

WB_INLINE i64 threadNumber() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }

// Into a zeroed result.
template <class Target, class Index> WB_INLINE void markLastWriters(const ScatterJob<i64, Target, Index>& job) {
  if (threadNumber() >= job.size) return;
  const auto element = job.elementAt(threadNumber());
  atomicMax(job.result + element.cell, i64(element.along) + 1);
}

// The same with one block for each row, whose bins fit in shared memory. The result need not be zeroed.
template <class Target, class Index> WB_INLINE void markInRow(const ScatterJob<i64, Target, Index>& job) {
  extern __shared__ f64 memory[];
  i32* writers = reinterpret_cast<i32*>(memory);
  const int length = job.length.value, bins = job.bins.value;
  const Target* targets = job.targets + (job.sharesTargets ? 0 : i64(blockIdx.x) * length);
  for (int bin = threadIdx.x; bin < bins; bin += blockDim.x) writers[bin] = 0;
  __syncthreads();
#pragma unroll 4
  for (int along = threadIdx.x; along < length; along += blockDim.x) atomicMax(writers + read<Target>(targets + along), along + 1);
  __syncthreads();
  for (int bin = threadIdx.x; bin < bins; bin += blockDim.x) job.result[i64(blockIdx.x) * bins + bin] = writers[bin];
}

// Into a zeroed result. A small one is gathered in shared memory first, where collisions cost far less.
template <class Amount, class Target, class Index> WB_INLINE void addIntegers(const ScatterJob<i64, Target, Index>& job) {
  __shared__ Amount gathered[SHARED_BINS];
  const bool isSmall = job.cells <= SHARED_BINS;
  u64* result = reinterpret_cast<u64*>(job.result);
  for (int i = threadIdx.x; isSmall && i < job.cells; i += blockDim.x) gathered[i] = 0;
  __syncthreads();
#pragma unroll 4
  for (i64 i = threadNumber(); i < job.size; i += i64(gridDim.x) * blockDim.x) {
    const Index cell = job.elementAt(i).cell;
    const Amount amount = isSame<Amount, u32> ? 1 : job.source[i];
    if (isSmall) atomicAdd(gathered + cell, amount);
    else atomicAdd(result + cell, u64(amount));
  }
  __syncthreads();
  for (int i = threadIdx.x; isSmall && i < job.cells; i += blockDim.x)
    if (gathered[i]) atomicAdd(result + i, u64(gathered[i]));
}

template <class Job> WB_INLINE void addAmounts(const Job& job) { addIntegers<u64>(job); }
template <class Job> WB_INLINE void addOnes(const Job& job) { addIntegers<u32>(job); }

template <class Job> WB_INLINE void writeKeys(const Job& job) {
  if (threadNumber() < job.targetCount) job.keys[threadNumber()] = job.keyAt(threadNumber());
}

// Into zeroed pairs.
template <class Job> WB_INLINE void findRuns(const Job& job) {
  const i64 i = threadNumber();
  if (i >= job.targetCount) return;
  const i64 key = job.keys[job.order[i]], before = i > 0 ? job.keys[job.order[i - 1]] : -1;
  if (key != before) job.runs[2 * key] = i;
  if (key != before && i > 0) job.runs[2 * before + 1] = i;
  if (i == job.targetCount - 1) job.runs[2 * key + 1] = job.targetCount;
}

template <class T> struct RunTotal : reducer::Total<T, 1> {
  WB_INLINE void merge(const RunTotal& other, int) { reducer::Total<T, 1>::merge(0, other, 0); }
};

// The block's x axis shares one cell.
template <class T, class Target, class Index> WB_INLINE void addRuns(const ScatterJob<T, Target, Index>& job) {
  const Index cell = Index(blockIdx.x) * blockDim.y + threadIdx.y, inner = job.inner.value;
  const Index line = job.inner.divide(cell), slab = job.bins.divide(line);
  const i64 key = job.sharesTargets ? line - slab * Index(job.bins.value) : cell;
  const T* source = job.source + (job.sharesTargets ? (slab * Index(job.length.value) - line) * inner + cell : 0);
  RunTotal<T> total = {};
  if (cell < job.cells) {
#pragma unroll 4
    for (i64 i = job.runs[2 * key] + threadIdx.x, end = job.runs[2 * key + 1]; i < end; i += blockDim.x)
      total.add(0, source[Index(job.order[i]) * (job.sharesTargets ? inner : 1)]);
  }
  mergeInBlock(total, 0, blockDim.x);
  if (cell < job.cells && threadIdx.x == 0) job.result[cell] = T(total.value(0));
}

// One warp for each row whose bins fit in shared memory. It takes 32 elements at a time, and those that name one
// bin take turns, so every bin adds in the order of its row.
template <class T, class Target, class Index> WB_INLINE void addInRow(const ScatterJob<T, Target, Index>& job) {
  constexpr int AHEAD = 8;
  extern __shared__ f64 memory[];
  auto* totals = reinterpret_cast<reducer::Total<T, 1>*>(memory);
  const int lane = threadIdx.x, length = job.length.value, bins = job.bins.value;
  const i64 top = i64(blockIdx.x) * length;
  for (int bin = lane; bin < bins; bin += 32) totals[bin].start(0);
  for (int first = lane; first - lane < length; first += 32 * AHEAD) {
    int targets[AHEAD];
    T values[AHEAD];
#pragma unroll
    for (int i = 0; i < AHEAD; i++) {
      const int along = first + 32 * i;
      targets[i] = along < length ? int(job.targets[job.sharesTargets ? along : top + along]) : -1 - lane;
      values[i] = along < length ? job.source[top + along] : T(0);
    }
#pragma unroll
    for (int i = 0; i < AHEAD; i++) {
      int turn = __popc(__match_any_sync(~0u, targets[i]) & ((1u << lane) - 1));
      for (; __any_sync(~0u, turn >= 0); turn--) {
        __syncwarp();
        if (turn == 0 && targets[i] >= 0) totals[targets[i]].add(0, values[i]);
      }
    }
  }
  __syncwarp();
  for (int bin = lane; bin < bins; bin += 32) job.result[i64(blockIdx.x) * bins + bin] = T(totals[bin].value(0));
}

// A warp takes this many elements of the mask. `counts` has one for each warp, and `ends` is its running sum.
constexpr int MASK_RUN = 1024;

struct PositionsJob {
  const u8* mask;
  i64* positions;
  i64* counts;
  const i64* ends;
  i64 length, onlyCounts;
};

// A bit for each of the 32 elements from `first` on.
WB_INLINE u32 bitsAt(const PositionsJob& job, i64 first) {
  u32 bits = 0;
  if (first + 32 > job.length) {
    for (int i = 0; first + i < job.length; i++) bits |= u32(job.mask[first + i] != 0) << i;
    return bits;
  }
#pragma unroll
  for (int i = 0; i < 32; i += 16) {
    const Pack<u32> words = read<Pack<u32>>(job.mask + first + i);
    // The product gathers the low bits of four bytes in its top byte.
#pragma unroll
    for (int k = 0; k < PACK; k++) bits |= __vsetne4(words.at[k], 0) * 0x01020408u >> 24 << (i + 4 * k);
  }
  return bits;
}

WB_INLINE void listPositions(const PositionsJob& job) {
  const i64 warp = threadNumber() / 32;
  const int lane = threadIdx.x % 32;
  if (warp * MASK_RUN >= job.length) return;
  const u32 mine = bitsAt(job, threadNumber() * 32);
  if (job.onlyCounts) {
    int count = __popc(mine);
    for (int gap = 16; gap > 0; gap /= 2) count += __shfl_down_sync(~0u, count, gap);
    if (lane == 0) job.counts[warp] = count;
    return;
  }
  i64* positions = job.positions + (warp == 0 ? 0 : job.ends[warp - 1]);
#pragma unroll 8
  for (int i = 0, found = 0; i < 32; i++) {
    const u32 bits = __shfl_sync(~0u, mine, i);
    if (bits >> lane & 1) positions[found + __popc(bits & ((1u << lane) - 1))] = warp * MASK_RUN + 32 * i + lane;
    found += __popc(bits);
  }
}

}  // namespace wb
