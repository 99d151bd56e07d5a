// The skeleton for one round of reduction over rows whose elements lie far apart while neighbouring rows lie side by
// side, as in a transposed view. The block's x axis holds rows, so loads are coalesced.
//
// It must give the bits that rows.h gives. There each lane adds its own packs, and lanes merge by halving: within a
// warp, then across warps, then across a cluster. That is a binary tree whose leaves are the lanes, with the bits of
// each of those three numbers reversed. Here a thread walks a subtree, the block's y axis joins neighbouring
// subtrees, and the last block of those that share the rows joins the rest.
#pragma once
#include "map.h"
#include "merge.h"

namespace wb {

constexpr int TRANSPOSED_THREADS = 256, MAX_TREE_DEPTH = 13;

// The lanes, segment and cluster are those of rows.h. Each thread walks `leaves` of the lanes.
struct TransposedRowShape {
  i64 rows, length, segment, lanes, cluster, leaves;
  Scratch scratch;
};

// CUT: as in rows.h. Each block then takes one segment.
template <int PACKS, bool CUT, class Program> struct TransposedRowWalk {
  using Index = typename Program::Index;
  using States = typename Program::States0;
  const Program& program;
  const TransposedRowShape& shape;
  Index row;
  typename Program::Shared shared;

  // Of a number below `count`, which is a power of two.
  static WB_INLINE u32 reversed(u32 number, u32 count) { return __umulhi(__brev(number), count); }

  WB_INLINE u32 laneOf(u32 leaf) const {
    const u32 lanes = shape.lanes, width = min(lanes, 32u);
    return reversed(leaf / 32, (lanes + 31) / 32) * 32 + reversed(leaf, width);
  }

  WB_INLINE States addLane(u32 leaf) {
    const u32 part = CUT ? blockIdx.y : reversed(leaf >> (31 - __clz(u32(shape.lanes))), shape.cluster);
    const Index begin = part * Index(shape.segment), end = min(Index(shape.length), begin + Index(shape.segment));
    const Index step = Index(shape.lanes) * PACK;
    States states = program.start(Phase<0>());
    const Index last = end & -PACK, top = row * Index(shape.length), own = begin + Index(laneOf(leaf)) * PACK;
    typename Program::Inputs inputs[PACKS];
#pragma unroll 1
    for (Index first = own; first < last; first += PACKS * step) {
      const auto placeOf = [&](int i) {
        return Place<Index>{top + first + i * step, first + i * step, packCount<false>(last - first - i * step)};
      };
#pragma unroll
      for (int i = 0; i < PACKS; i++) inputs[i] = program.load(placeOf(i));
#pragma unroll
      for (int i = 0; i < PACKS; i++) runPack<0>(program, shared, inputs[i], placeOf(i), states);
    }
    if (last < end && ((last - own) & (step - 1)) == 0) {
      const Place<Index> place = {top + last, last, int(end - last)};
      inputs[0] = program.load(place);
      runPack<0>(program, shared, inputs[0], place, states);
    }
    return states;
  }

  // Merges `count` leaves from the `index`th such run. Bit d of a leaf's number says that a subtree waits at depth d.
  template <class Leaf> WB_INLINE States mergeSubtree(u32 index, u32 count, Leaf statesOf) {
    States waiting[MAX_TREE_DEPTH];
#pragma unroll 1
    for (u32 leaf = 0;; leaf++) {
      States states = statesOf(index * count + leaf);
      int depth = 0;
#pragma unroll 1
      for (; leaf >> depth & 1; depth++) {
        const States right = states;
        states = waiting[depth];
        states.merge(right, shared);
      }
      if (leaf + 1 == count) return states;
      waiting[depth] = states;
    }
  }

  // Leaves the result of the first `count` threads along y with the first of them.
  WB_INLINE void mergeNeighbours(States& states, u32 count) {
    __shared__ States passed[TRANSPOSED_THREADS / 2];
#pragma unroll 1
    for (u32 gap = 1; gap < count; gap *= 2) {
      States& slot = passed[(threadIdx.y & ~gap) / 2 * blockDim.x + threadIdx.x];
      const u32 rank = threadIdx.y < count ? threadIdx.y & (2 * gap - 1) : ~0u;
      if (rank == gap) slot = states;
      __syncthreads();
      if (rank == 0) states.merge(slot, shared);
      __syncthreads();
    }
  }

  WB_INLINE bool mergeParts(States& states) {
    States* ofRow = static_cast<States*>(shape.scratch.states) + blockIdx.x * blockDim.x + threadIdx.x;
    const Index stride = Index(gridDim.x) * Index(blockDim.x);
    if (threadIdx.y == 0) ofRow[blockIdx.y * stride] = states;
    if (!isLastBlock(shape.scratch.tickets + blockIdx.x, gridDim.y)) return false;
    const u32 leaves = CUT ? u32(shape.lanes) : gridDim.y, threads = min(leaves, blockDim.y);
    if (threadIdx.y < threads)
      states = mergeSubtree(threadIdx.y, leaves / threads, [&](u32 leaf) {
        if (!CUT) return loadPart(ofRow + leaf * stride);
        States ofLane = program.start(Phase<0>());
        for (u32 part = laneOf(leaf); part < gridDim.y; part += leaves) ofLane.merge(loadPart(ofRow + part * stride), shared);
        return ofLane;
      });
    mergeNeighbours(states, threads);
    return true;
  }

  WB_INLINE void run() {
    const Index wanted = Index(blockIdx.x) * Index(blockDim.x) + Index(threadIdx.x);
    row = min(wanted, Index(shape.rows) - 1);
    program.begin(shared, row);
    States states = mergeSubtree(blockIdx.y * blockDim.y + threadIdx.y, shape.leaves, [&](u32 leaf) { return addLane(leaf); });
    mergeNeighbours(states, blockDim.y);
    if ((gridDim.y > 1 && !mergeParts(states)) || threadIdx.y > 0 || wanted > row) return;
    program.finish(Phase<0>(), shared, states, row, shape.length);
    program.end(shared, row);
  }
};

template <int PACKS, bool CUT, class Program> WB_INLINE void reduceTransposedRows(const Program& program, const TransposedRowShape& shape) {
  TransposedRowWalk<PACKS, CUT, Program>{program, shape}.run();
}

}  // namespace wb
