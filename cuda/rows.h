// The skeleton for reductions over the innermost axes. The block's x axis shares a row and its y axis holds
// several. Lane l adds packs l, l + lanes, ... in order, so the result is the same whatever else is fused in.
#pragma once
#include "map.h"
#include "merge.h"

namespace wb {

// A row too long for one block is cut into `parts` segments.
struct RowShape {
  i64 rows, length, segment, blocksAhead;
  Divisor parts;
  Scratch scratch;
};

// A thread works on PACKS packs at a time, and the first WHOLE of them are known to exist in full.
// HELD: they are all of its row, and stay in registers, so later phases do not read it again.
// DEALT: how many packs of outputs it passes through shared memory at a time, or 0.
// CLUSTER: that many blocks share a row and can all see its result; otherwise 1.
template <int PACKS, int WHOLE, bool HELD, bool RAGGED, int DEALT, int CLUSTER> struct RowForm {};

template <class Form, class Program> struct RowWalk;
template <int PACKS, int WHOLE, bool HELD, bool RAGGED, int DEALT, int CLUSTER, class Program>
struct RowWalk<RowForm<PACKS, WHOLE, HELD, RAGGED, DEALT, CLUSTER>, Program> {
  using Index = typename Program::Index;
  using Outputs = typename Program::Outputs;
  const Program& program;
  const RowShape& shape;
  Index row, part, begin, end;
  typename Program::Shared shared;
  typename Program::Inputs inputs[PACKS];

  WB_INLINE Place<Index> placeOf(Index first, int i) const {
    const Index along = first + i * Index(blockDim.x) * PACK;
    return {row * Index(shape.length) + along, along, i < WHOLE ? PACK : packCount<RAGGED>(end - along)};
  }

  WB_INLINE void loadFrom(Index first) {
#pragma unroll
    for (int i = 0; i < PACKS; i++) inputs[i] = program.load(placeOf(first, i));
  }

  // Packs of a ragged row are not aligned, so each of their stores would fill only part of many memory sectors.
  // Instead the warp deals its outputs round, until neighbouring threads hold neighbouring elements.
  template <int P> WB_INLINE void storeDealt(const Outputs (&outputs)[PACKS], Index first) const {
    extern __shared__ Pack<u64> memory[];
    const int lane = (threadIdx.y * blockDim.x + threadIdx.x) % 32, warp = (threadIdx.y * blockDim.x + threadIdx.x) / 32;
    const int shift = min(5, 31 - __clz(blockDim.x)), across = lane & ((1 << shift) - 1), down = lane >> shift;
    Outputs* dealt = reinterpret_cast<Outputs*>(memory) + warp * 32 * DEALT;
    const Index firstRow = __shfl_sync(~0u, row, 0), lastAlong = __shfl_sync(~0u, end, 0);
#pragma unroll
    for (int from = 0; from < PACKS; from += DEALT) {
      __syncwarp();
#pragma unroll
      for (int i = 0; i < DEALT && from + i < PACKS; i++) dealt[((down * DEALT + i) << shift) + across] = outputs[from + i];
      __syncwarp();
#pragma unroll
      for (int turn = 0; turn < DEALT * PACK; turn++) {
        const u32 slot = turn * (32 / PACK) + lane / PACK, run = slot >> shift, i = from + run % DEALT;
        const Index itsRow = firstRow + run / DEALT;
        const Index along = first + (i * blockDim.x + (slot & ((1 << shift) - 1)) - across) * PACK + lane % PACK;
        if (i >= PACKS || along >= lastAlong || itsRow >= Index(shape.rows)) continue;
        Outputs one;
        program.move(Phase<P>(), one, dealt[slot], lane % PACK);
        program.store(Phase<P>(), {itsRow * Index(shape.length) + along, along, 1}, one);
      }
    }
  }

  // With only a block or two on each multiprocessor, memory would stand idle while they compute.
  WB_INLINE void prefetchLaterBlock() const {
    const Index later = blockIdx.x + Index(shape.blocksAhead);
    if (shape.blocksAhead == 0 || threadIdx.x > 0 || later >= Index(gridDim.x)) return;
    const Index from = later % CLUSTER * Index(shape.segment);
    program.prefetch(later / CLUSTER * Index(shape.length) + from, min(Index(shape.segment), Index(shape.length) - from));
  }

  template <int P, class States> WB_INLINE void sweep(States& states) {
    constexpr bool DEALS = DEALT > 0 && Program::stores(Phase<P>());
    const Index stride = Index(blockDim.x) * PACK * PACKS;
#pragma unroll 1
    for (Index first = begin + Index(threadIdx.x) * PACK; HELD || (DEALS ? __any_sync(~0u, first < end) : first < end); first += stride) {
      if (!HELD) loadFrom(first);
      Outputs outputs[PACKS];
#pragma unroll
      for (int i = 0; i < PACKS; i++) {
        const Place<Index> place = placeOf(first, i);
        program.loadCommon(inputs[i], place);
#pragma unroll
        for (int k = 0; k < PACK; k++) program.element(Phase<P>(), shared, inputs[i], place, k, place.along + k, states, outputs[i]);
        if constexpr (!DEALS) program.store(Phase<P>(), place, outputs[i]);
      }
      if constexpr (DEALS) storeDealt<P>(outputs, first);
      if (HELD) break;
    }
    if (HELD && P == 0) prefetchLaterBlock();
  }

  template <class States> WB_INLINE bool mergeParts(States& states) {
    const Index parts = Index(shape.parts.value);
    States* ofRow = static_cast<States*>(shape.scratch.states) + row * parts;
    if (threadIdx.x == 0) ofRow[part] = states;
    if (!isLastBlock(shape.scratch.tickets + row, parts)) return false;
    states.start();
#pragma unroll 4
    for (Index i = threadIdx.x; i < parts; i += blockDim.x) states.merge(loadPart(ofRow + i), shared);
    mergeInBlock(states, shared);
    return true;
  }

  // False if another block will finish this row.
  template <int P> WB_INLINE bool runFrom() {
    auto states = program.start(Phase<P>());
    sweep<P>(states);
    if constexpr (P < Program::reductions) {
      mergeInBlock(states, shared);
      if constexpr (CLUSTER > 1) {
        Cluster<CLUSTER, Program::reductions>::template merge<P>(states, shared);
      } else if constexpr (Program::phases == 1) {
        if (shape.parts.value > 1 && !mergeParts(states)) return false;
      }
      if (end > 0 && (P + 1 < Program::phases || threadIdx.x == 0)) program.finish(Phase<P>(), shared, states, row, shape.length);
    }
    if constexpr (P + 1 < Program::phases) return runFrom<P + 1>();
    else return true;
  }

  WB_INLINE void run() {
    const Index group = shape.parts.divide(i32(blockIdx.x));
    const Index wanted = group * Index(blockDim.y) + Index(threadIdx.y);
    // Threads past the last row walk no elements, but the shuffles and barriers need them.
    const bool exists = wanted < Index(shape.rows);
    row = exists ? wanted : 0;
    part = Index(blockIdx.x) - group * Index(shape.parts.value);
    begin = part * Index(shape.segment);
    end = exists ? min(Index(shape.length), begin + Index(shape.segment)) : 0;
    if constexpr (CLUSTER > 1) Cluster<CLUSTER, Program::reductions>::open();
    // The row's own values may wait on memory, a label and then its score, so the long loads go first.
    if (HELD) loadFrom(begin + Index(threadIdx.x) * PACK);
    program.begin(shared, row);
    const bool finishes = runFrom<0>() && (CLUSTER == 1 || part == 0);
    if (finishes && exists && threadIdx.x == 0) program.end(shared, row);
  }
};

template <class Form, class Program> WB_INLINE void reduceRows(const Program& program, const RowShape& shape) {
  RowWalk<Form, Program>{program, shape}.run();
}

}  // namespace wb
