// The skeleton for reductions over the innermost axes. The block's x axis shares a row and its y axis holds
// several. Lane l adds packs l, l + lanes, ... in order, so the result is the same whatever else is fused in.
#pragma once
#include "map.h"
#include "merge.h"

namespace wb {

// A row too long for one block is cut into `parts` segments.
struct RowShape {
  i64 rows, length, segment;
  Divisor parts;
  Scratch scratch;
};

// HELD: the row stays in registers, so later phases do not read it again.
// CLUSTER: that many blocks share a row and can all see its result; otherwise 1.
template <int PACKS, bool HELD, bool RAGGED, int CLUSTER, class Program> struct RowWalk {
  using Index = typename Program::Index;
  const Program& program;
  const RowShape& shape;
  Index row, part, begin, end;
  typename Program::Shared shared;
  typename Program::Inputs inputs[PACKS];

  WB_INLINE Place<Index> placeOf(Index first, int i) const {
    const Index along = first + i * Index(blockDim.x) * PACK;
    return {row * Index(shape.length) + along, along, packCount<RAGGED>(end - along)};
  }

  template <int P, class States> WB_INLINE void sweep(States& states) {
#pragma unroll 1
    for (Index first = begin + Index(threadIdx.x) * PACK; HELD || first < end; first += Index(blockDim.x) * PACK * PACKS) {
      if (P == 0 || !HELD) {
#pragma unroll
        for (int i = 0; i < PACKS; i++) inputs[i] = program.load(shared, placeOf(first, i));
      }
#pragma unroll
      for (int i = 0; i < PACKS; i++) {
        const Place<Index> place = placeOf(first, i);
        typename Program::Outputs outputs;
#pragma unroll
        for (int k = 0; k < PACK; k++) program.element(Phase<P>(), shared, inputs[i], place, k, place.along + k, states, outputs);
        program.store(Phase<P>(), place, outputs);
      }
      if (HELD) break;
    }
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
#if __CUDA_ARCH__ >= 900
        mergeInCluster<CLUSTER>(states, shared);
#endif
      } else if constexpr (Program::phases == 1) {
        if (shape.parts.value > 1 && !mergeParts(states)) return false;
      }
      if (end > 0) program.finish(Phase<P>(), shared, states, row, shape.length);
    }
    if constexpr (P + 1 < Program::phases) return runFrom<P + 1>();
    else return true;
  }
};

template <int PACKS, bool HELD, bool RAGGED, int CLUSTER, class Program>
WB_INLINE void reduceRows(const Program& program, const RowShape& shape) {
  using Index = typename Program::Index;
  RowWalk<PACKS, HELD, RAGGED, CLUSTER, Program> walk{program, shape};
  const Index group = shape.parts.divide(i32(blockIdx.x));
  const Index row = group * Index(blockDim.y) + Index(threadIdx.y);
  // Threads past the last row walk no elements, but the shuffles and barriers need them.
  const bool exists = row < Index(shape.rows);
  walk.row = exists ? row : 0;
  walk.part = Index(blockIdx.x) - group * Index(shape.parts.value);
  walk.begin = walk.part * Index(shape.segment);
  walk.end = exists ? min(Index(shape.length), walk.begin + Index(shape.segment)) : 0;
  program.begin(walk.shared, walk.row);
  const bool finishes = walk.template runFrom<0>() && (CLUSTER == 1 || walk.part == 0);
  if (finishes && exists && threadIdx.x == 0) program.end(walk.shared, row);
#if __CUDA_ARCH__ >= 900
  if constexpr (CLUSTER > 1) clusterBarrier();
#endif
}

}  // namespace wb
