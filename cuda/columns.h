// The skeleton for reductions over outer or middle axes. A thread owns a pack of neighbouring columns, so loads
// stay coalesced; the block's y axis shares their length, and the grid's y axis cuts it into segments.
#pragma once
#include "map.h"
#include "merge.h"

namespace wb {

constexpr int COLUMN_THREADS = 256;

struct ColumnShape {
  i64 outer, length, inner, segment;
  Divisor packsAcross;
  Scratch scratch;
};

template <int PACKS, bool RAGGED, class Program> struct ColumnWalk {
  using Index = typename Program::Index;
  const Program& program;
  const ColumnShape& shape;
  Index pack, top, firstResult;
  int count;
  typename Program::Shared shared[PACK];

  WB_INLINE Index resultOf(int k) const { return k < count ? firstResult + k : 0; }

  template <int P, class States> WB_INLINE void sweep(States (&states)[PACK]) {
    const Index begin = Index(blockIdx.y) * Index(shape.segment), end = min(Index(shape.length), begin + Index(shape.segment));
#pragma unroll 1
    for (Index first = begin + Index(threadIdx.y); first < end; first += Index(blockDim.y) * PACKS) {
      typename Program::Inputs inputs[PACKS];
      Place<Index> places[PACKS];
#pragma unroll
      for (int i = 0; i < PACKS; i++) {
        const Index along = first + i * Index(blockDim.y);
        places[i] = {top + (along < end ? along : 0) * Index(shape.inner), along, along < end ? count : 0};
        inputs[i] = program.load(places[i]);
      }
#pragma unroll
      for (int i = 0; i < PACKS; i++) {
        typename Program::Outputs outputs;
#pragma unroll
        for (int k = 0; k < PACK; k++)
          program.element(Phase<P>(), shared[k], inputs[i], places[i], k, places[i].along, states[k], outputs);
        program.store(Phase<P>(), places[i], outputs);
      }
    }
  }

  // Halves along y until one state is left, and hands it to every thread of the column.
  template <class States> WB_INLINE void mergeDown(States (&states)[PACK]) {
    __shared__ States passed[COLUMN_THREADS / 2];
    if (blockDim.y == 1) return;
    const int thread = threadIdx.y * blockDim.x + threadIdx.x;
#pragma unroll
    for (int k = 0; k < PACK; k++) {
#pragma unroll 1
      for (int half = blockDim.y / 2; half > 0; half /= 2) {
        if (threadIdx.y >= half && threadIdx.y < 2 * half) passed[thread - half * blockDim.x] = states[k];
        __syncthreads();
        if (threadIdx.y < half) states[k].merge(passed[thread], shared[k]);
        __syncthreads();
      }
      if constexpr (Program::phases > 1) {
        if (threadIdx.y == 0) passed[thread] = states[k];
        __syncthreads();
        states[k] = passed[threadIdx.x];
        __syncthreads();
      }
    }
  }

  template <class States> WB_INLINE bool mergeParts(States (&states)[PACK]) {
    States* ofPack = static_cast<States*>(shape.scratch.states) + pack * PACK;
    const Index statesInPart = Index(gridDim.x) * Index(blockDim.x) * PACK;
#pragma unroll
    for (int k = 0; k < PACK; k++) {
      if (threadIdx.y == 0) ofPack[blockIdx.y * statesInPart + k] = states[k];
      states[k].start();
    }
    if (!isLastBlock(shape.scratch.tickets + blockIdx.x, gridDim.y)) return false;
    for (Index part = threadIdx.y; part < gridDim.y; part += blockDim.y) {
#pragma unroll
      for (int k = 0; k < PACK; k++) states[k].merge(loadPart(ofPack + part * statesInPart + k), shared[k]);
    }
    mergeDown(states);
    return true;
  }

  // False if another block will finish these columns.
  template <int P> WB_INLINE bool runFrom() {
    decltype(program.start(Phase<P>())) states[PACK];
#pragma unroll
    for (int k = 0; k < PACK; k++) states[k] = program.start(Phase<P>());
    sweep<P>(states);
    if constexpr (P < Program::reductions) {
      mergeDown(states);
      if constexpr (Program::phases == 1) {
        if (threadIdx.y > 0 && gridDim.y == 1) return false;
        if (gridDim.y > 1 && (!mergeParts(states) || threadIdx.y > 0)) return false;
      }
#pragma unroll
      for (int k = 0; k < PACK; k++)
        if (k < count) program.finish(Phase<P>(), shared[k], states[k], firstResult + k, shape.length);
    }
    if constexpr (P + 1 < Program::phases) return runFrom<P + 1>();
    else return true;
  }
};

template <int PACKS, bool RAGGED, class Program> WB_INLINE void reduceColumns(const Program& program, const ColumnShape& shape) {
  using Index = typename Program::Index;
  ColumnWalk<PACKS, RAGGED, Program> walk{program, shape};
  walk.pack = Index(blockIdx.x) * Index(blockDim.x) + Index(threadIdx.x);
  const Index slab = shape.packsAcross.divide(walk.pack);
  const Index column = (walk.pack - slab * Index(shape.packsAcross.value)) * PACK;
  const bool exists = slab < Index(shape.outer);
  walk.count = exists ? packCount<RAGGED>(Index(shape.inner) - column) : 0;
  walk.top = exists ? slab * Index(shape.length) * Index(shape.inner) + column : 0;
  walk.firstResult = slab * Index(shape.inner) + column;
#pragma unroll
  for (int k = 0; k < PACK; k++) program.begin(walk.shared[k], walk.resultOf(k));
  if (!walk.template runFrom<0>() || threadIdx.y > 0) return;
#pragma unroll
  for (int k = 0; k < PACK; k++)
    if (k < walk.count) program.end(walk.shared[k], walk.firstResult + k);
}

}  // namespace wb
