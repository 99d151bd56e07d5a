// Merging reducer states across threads and blocks, always in an order fixed by the launch shape.
#pragma once
#include "access.h"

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
#pragma unroll
  for (int gap = width / 2; gap > 0; gap /= 2)
    states.merge(moveWords(states, [=](u32 word) { return __shfl_down_sync(~0u, word, gap, width); }), shared);
  if (width > 1) states = moveWords(states, [=](u32 word) { return __shfl_sync(~0u, word, 0, width); });
}

// Merges along the block's x axis, whose size, `lanes`, is a power of two.
template <class States, class Shared> WB_INLINE void mergeInBlock(States& states, const Shared& shared, int lanes) {
  __shared__ States ofWarps[32];
  mergeInWarp(states, shared, lanes < 32 ? lanes : 32);
  if (lanes <= 32) return;
  const int warps = lanes / 32;
  States* ofRow = ofWarps + threadIdx.y * warps;
  if (threadIdx.x % 32 == 0) ofRow[threadIdx.x / 32] = states;
  __syncthreads();
  states = ofRow[threadIdx.x & (warps - 1)];
  mergeInWarp(states, shared, warps);
}

#if __CUDA_ARCH__ >= 900
// Each block of a cluster posts its state into every block's shared memory and waits for its own box to fill. That
// needs none of the memory fences of a cluster-wide barrier, and no block's memory is touched once it has left.
template <int BLOCKS, int ROUNDS> struct Cluster {
  static WB_INLINE u32 addressOf(const void* shared) { return u32(__cvta_generic_to_shared(shared)); }

  static WB_INLINE u32 barrierOf(int round) {
    __shared__ u64 barriers[ROUNDS];
    return addressOf(barriers + round);
  }

  static WB_INLINE u32 inBlock(u32 address, u32 block) {
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(block));
    return address;
  }

  static WB_INLINE void open() {
    if (threadIdx.x < ROUNDS) {
      asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrierOf(threadIdx.x)) : "memory");
      asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
    asm volatile("barrier.cluster.arrive.relaxed;");
  }

  template <int ROUND, class States, class Shared> static WB_INLINE void merge(States& states, const Shared& shared) {
    __shared__ States box[BLOCKS];
    if (ROUND == 0) asm volatile("barrier.cluster.wait;" ::: "memory");
    const u32 barrier = barrierOf(ROUND);
    if (threadIdx.x == 0)
      asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "n"(sizeof box) : "memory");
    if (threadIdx.x < BLOCKS) {
      const Words<States> words = bitCast<Words<States>>(states);
      const u32 slot = inBlock(addressOf(box + blockIdx.x % BLOCKS), threadIdx.x);
#pragma unroll
      for (int i = 0; i < sizeof(States) / 4; i++)
        asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::"r"(slot + 4 * i),
                     "r"(words.at[i]), "r"(inBlock(barrier, threadIdx.x)) : "memory");
    }
    for (u32 isFull = 0; !isFull;)
      asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                   : "=r"(isFull) : "r"(barrier) : "memory");
    states = box[threadIdx.x % BLOCKS];
    mergeInWarp(states, shared, BLOCKS);
  }
};
#else
template <int BLOCKS, int ROUNDS> struct Cluster;
#endif

// Mapped host memory for a result of one number; see kernel/engine/cuda/mailbox.ts. The number and the signal that
// names this launch travel in one store, so no fence has to order them.
struct Mailbox {
  volatile u64* slot;
  u64 signal;
  template <class T> WB_INLINE T post(T value) const {
    if (slot) *slot = signal << 32 | bitCast<u32>(value);
    return value;
  }
};

// Where the blocks that share a reduction leave their states. The tickets are zero between kernels.
struct Scratch {
  u32* tickets;
  void* states;
};

// True in the block that finishes last, which then merges all parts in their own order, not in order of arrival.
WB_INLINE bool isLastBlock(u32* ticket, u32 parts) {
  __shared__ bool isLast;
  __syncthreads();
  if (threadIdx.x == 0 && threadIdx.y == 0) {
    __threadfence();
    isLast = atomicInc(ticket, parts - 1) == parts - 1;
    if (isLast) __threadfence();
  }
  __syncthreads();
  return isLast;
}

// Another block wrote this, so the read must pass by the L1 cache.
template <class States> WB_INLINE States loadPart(const States* part) {
  using Piece = typename Whole<alignof(States)>::Type;
  struct { Piece at[sizeof(States) / sizeof(Piece)]; } pieces;
#pragma unroll
  for (int i = 0; i < sizeof(States) / sizeof(Piece); i++) pieces.at[i] = __ldcg(reinterpret_cast<const Piece*>(part) + i);
  return bitCast<States>(pieces);
}

}  // namespace wb
