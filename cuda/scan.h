// Running sums. A long run is cut into segments: one launch totals them, and a second starts each from the total
// of those before it. Nothing waits on another block, so the order of additions is fixed.
#pragma once
#include "access.h"
#include "merge.h"
#include "reducers.h"

namespace wb {

template <class T> struct ScanJob {
  const T* values;
  T* sums;
  reducer::Total<T, 1>* totals;
  i64 outer, length, inner, segment, segments, onlyTotals;
};

template <class Total> WB_INLINE Total fromLane(const Total& total, int lane) {
  return moveWords(total, [=](u32 word) { return __shfl_sync(~0u, word, lane); });
}

// Each lane ends with the total of the lanes up to itself.
template <class Total> WB_INLINE void scanInWarp(Total& total, int lane) {
#pragma unroll
  for (int gap = 1; gap < 32; gap *= 2) {
    const Total before = fromLane(total, lane - gap);
    if (lane >= gap) total.merge(0, before, 0);
  }
}

// One warp for each segment of a row.
template <class T> WB_INLINE void scanRows(const ScanJob<T>& job) {
  constexpr int PACKS = 2;
  const i64 warp = (i64(blockIdx.x) * blockDim.x + threadIdx.x) / 32, row = warp / job.segments, part = warp % job.segments;
  const int lane = threadIdx.x % 32;
  if (row >= job.outer) return;
  reducer::Total<T, 1> carried = {};
  if (!job.onlyTotals && part > 0) {
    for (i64 i = lane; i < part; i += 32) carried.merge(0, job.totals[warp - part + i], 0);
    scanInWarp(carried, lane);
    carried = fromLane(carried, 31);
  }
  const i64 top = row * job.length, end = top + min(job.length, (part + 1) * job.segment);
  for (i64 first = top + part * job.segment; first < end; first += 32 * PACK * PACKS) {
    const i64 mine = first + lane * PACK * PACKS;
    Pack<T> packs[PACKS];
    reducer::Total<T, 1> total = {};
#pragma unroll
    for (int i = 0; i < PACKS; i++) {
      const int count = packCount<true>(end - mine - i * PACK);
      packs[i] = top % PACK ? bitCast<Pack<T>>(load<SPACED>(job.values, Dense(), mine + i * PACK, count))
                            : bitCast<Pack<T>>(load<ALIGNED>(job.values, Dense(), mine + i * PACK, count));
    }
#pragma unroll
    for (int i = 0; i < PACKS * PACK; i++) total.add(0, packs[i / PACK].at[i % PACK]);
    scanInWarp(total, lane);
    const reducer::Total<T, 1> before = fromLane(total, lane - 1);
    reducer::Total<T, 1> running = carried;
    if (lane > 0) running.merge(0, before, 0);
    carried.merge(0, fromLane(total, 31), 0);
    if (job.onlyTotals) continue;
#pragma unroll
    for (int i = 0; i < PACKS; i++) {
#pragma unroll
      for (int k = 0; k < PACK; k++) running.add(0, packs[i].at[k]), packs[i].at[k] = T(running.value(0));
      const int count = packCount<true>(end - mine - i * PACK);
      if (top % PACK) store<SPACED>(job.sums, Dense(), mine + i * PACK, count, packs[i]);
      else store<ALIGNED>(job.sums, Dense(), mine + i * PACK, count, packs[i]);
    }
  }
  if (job.onlyTotals && lane == 0) job.totals[warp] = carried;
}

// One thread for each segment of a column.
template <class T> WB_INLINE void scanColumns(const ScanJob<T>& job) {
  constexpr int AHEAD = 8;
  const i64 thread = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  const i64 column = thread % job.inner, part = thread / job.inner % job.segments, slab = thread / job.inner / job.segments;
  if (slab >= job.outer) return;
  reducer::Total<T, 1> total = {};
  for (i64 i = part; i > 0 && !job.onlyTotals; i--) total.merge(0, job.totals[thread - i * job.inner], 0);
  const i64 top = slab * job.length * job.inner + column, end = min(job.length, (part + 1) * job.segment);
  for (i64 row = part * job.segment; row < end; row += AHEAD) {
    T values[AHEAD];
#pragma unroll
    for (int i = 0; i < AHEAD; i++) values[i] = row + i < end ? job.values[top + (row + i) * job.inner] : T(0);
#pragma unroll
    for (int i = 0; i < AHEAD; i++) {
      total.add(0, values[i]);
      if (!job.onlyTotals && row + i < end) job.sums[top + (row + i) * job.inner] = T(total.value(0));
    }
  }
  if (job.onlyTotals) job.totals[thread] = total;
}

}  // namespace wb
