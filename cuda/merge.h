// Merging reducer states across threads and blocks, always in an order fixed by the launch shape.
#pragma once
#include "types.h"

namespace wb {

template <class States> struct Words { u32 at[sizeof(States) / 4]; };

template <class States, class Move> WB_INLINE States moveWords(const States& states, Move move) {
  Words<States> words = bitCast<Words<States>>(states);
#pragma unroll
  for (int i = 0; i < sizeof(States) / 4; i++) words.at[i] = move(words.at[i]);
  return bitCast<States>(words);
}

// Each run of `width` lanes ends with the merged state in all of its lanes.
template <class States, class Shared> WB_INLINE void mergeInWarp(States& states, const Shared& shared, int width) {
#pragma unroll 1
  for (int gap = width / 2; gap > 0; gap /= 2)
    states.merge(moveWords(states, [=](u32 word) { return __shfl_down_sync(~0u, word, gap, width); }), shared);
  if (width > 1) states = moveWords(states, [=](u32 word) { return __shfl_sync(~0u, word, 0, width); });
}

// Merges along the block's x axis, whose size is a power of two.
template <class States, class Shared> WB_INLINE void mergeInBlock(States& states, const Shared& shared) {
  __shared__ States ofWarps[32];
  mergeInWarp(states, shared, min(blockDim.x, 32u));
  if (blockDim.x <= 32) return;
  const int warps = blockDim.x / 32;
  States* ofRow = ofWarps + threadIdx.y * warps;
  if (threadIdx.x % 32 == 0) ofRow[threadIdx.x / 32] = states;
  __syncthreads();
  states = ofRow[threadIdx.x & (warps - 1)];
  mergeInWarp(states, shared, warps);
}

#if __CUDA_ARCH__ >= 900
WB_INLINE void clusterBarrier() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }

// The caller must pass another barrier before it exits, because its neighbours read its shared memory.
template <int BLOCKS, class States, class Shared> WB_INLINE void mergeInCluster(States& states, const Shared& shared) {
  __shared__ States ofBlock;
  if (threadIdx.x == 0) ofBlock = states;
  clusterBarrier();
  const States* remote;
  asm volatile("mapa.u64 %0, %1, %2;" : "=l"(remote) : "l"(&ofBlock), "r"(threadIdx.x % BLOCKS));
  states = *remote;
  mergeInWarp(states, shared, BLOCKS);
}
#endif

// Where the blocks that share a reduction leave their states. The tickets are zero between kernels.
struct Scratch {
  u32* tickets;
  void* states;
};

// True in the block that finishes last, which then merges all parts in their own order, not in order of arrival.
WB_INLINE bool isLastBlock(u32* ticket, u32 parts) {
  __shared__ bool isLast;
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0 && threadIdx.y == 0) {
    isLast = atomicInc(ticket, parts - 1) == parts - 1;
    __threadfence();
  }
  __syncthreads();
  return isLast;
}

// Another block wrote this, so the read must pass by the L1 cache.
template <class States> WB_INLINE States loadPart(const States* part) {
  Words<States> words;
#pragma unroll
  for (int i = 0; i < sizeof(States) / 4; i++) words.at[i] = __ldcg(reinterpret_cast<const u32*>(part) + i);
  return bitCast<States>(words);
}

}  // namespace wb
