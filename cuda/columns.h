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

// TRANSPOSED: an input lies along the length in memory, so the two axes of the block change places.
template <int PACKS, bool TRANSPOSED, class Program> struct ColumnWalk {
  using Index = typename Program::Index;
  const Program& program;
  const ColumnShape& shape;
  Index pack, top, firstResult;
  int count;
  typename Program::Shared shared[PACK];

  static WB_INLINE u32 x() { return TRANSPOSED ? threadIdx.y : threadIdx.x; }
  static WB_INLINE u32 y() { return TRANSPOSED ? threadIdx.x : threadIdx.y; }
  static WB_INLINE u32 across() { return TRANSPOSED ? blockDim.y : blockDim.x; }
  static WB_INLINE u32 down() { return TRANSPOSED ? blockDim.x : blockDim.y; }

  WB_INLINE Index resultOf(int k) const { return k < count ? firstResult + k : 0; }

  template <int P, class States> WB_INLINE void sweep(States (&states)[PACK]) {
    const Index begin = Index(blockIdx.y) * Index(shape.segment), end = min(Index(shape.length), begin + Index(shape.segment));
    const Index step = down();
#pragma unroll 1
    for (Index first = begin + Index(y()); first < end; first += step * PACKS) {
      typename Program::Inputs inputs[PACKS];
      Place<Index> places[PACKS];
#pragma unroll
      for (int i = 0; i < PACKS; i++) {
        const Index along = first + i * step;
        places[i] = {top + (along < end ? along : 0) * Index(shape.inner), along, along < end ? count : 0};
        inputs[i] = program.load(places[i]);
      }
#pragma unroll
      for (int i = 0; i < PACKS; i++) {
        Pack<typename Program::Output> outputs;
#pragma unroll
        for (int k = 0; k < PACK; k++) {
          program.element(Phase<P>(), shared[k], inputs[i], places[i], k, places[i].along, states[k], outputs.at[k]);
          if (k < places[i].count) states[k].settle();
        }
        program.store(Phase<P>(), places[i], outputs);
      }
    }
  }

  // Halves along y until one state is left, and hands it to every thread of the column.
  template <class States> WB_INLINE void mergeDown(States (&states)[PACK]) {
    // A thread's four columns share their barriers, where shared memory has room for that.
    constexpr int TOGETHER = sizeof(States) <= 16 && Program::reductions <= 4 ? PACK : 1;
    __shared__ States passed[TOGETHER][COLUMN_THREADS / 2];
    if (down() == 1) return;
    const int thread = y() * across() + x();
#pragma unroll
    for (int from = 0; from < PACK; from += TOGETHER) {
#pragma unroll 1
      for (int half = down() / 2; half > 0; half /= 2) {
#pragma unroll
        for (int k = 0; k < TOGETHER; k++)
          if (y() >= half && y() < 2 * half) passed[k][thread - half * across()] = states[from + k];
        __syncthreads();
#pragma unroll
        for (int k = 0; k < TOGETHER; k++)
          if (y() < half) states[from + k].merge(passed[k][thread], shared[from + k]);
        __syncthreads();
      }
      if constexpr (Program::phases > 1) {
#pragma unroll
        for (int k = 0; k < TOGETHER; k++)
          if (y() == 0) passed[k][x()] = states[from + k];
        __syncthreads();
#pragma unroll
        for (int k = 0; k < TOGETHER; k++) states[from + k] = passed[k][x()];
        __syncthreads();
      }
    }
  }

  template <class States> WB_INLINE bool mergeParts(States (&states)[PACK]) {
    Pack<States>* ofPack = static_cast<Pack<States>*>(shape.scratch.states) + pack;
    const Index packsInPart = Index(gridDim.x) * Index(across());
#pragma unroll
    for (int k = 0; k < PACK; k++) {
      if (y() == 0) ofPack[blockIdx.y * packsInPart].at[k] = states[k];
      states[k].start();
    }
    if (!isLastBlock(shape.scratch.tickets + blockIdx.x, gridDim.y)) return false;
#pragma unroll 1
    for (Index part = y(); part < gridDim.y; part += down()) {
      const Pack<States> ofPart = loadPart(ofPack + part * packsInPart);
#pragma unroll
      for (int k = 0; k < PACK; k++) states[k].merge(ofPart.at[k], shared[k]);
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
        if (y() > 0 && gridDim.y == 1) return false;
        if (gridDim.y > 1 && (!mergeParts(states) || y() > 0)) return false;
      }
#pragma unroll
      for (int k = 0; k < PACK; k++)
        if (k < count) program.finish(Phase<P>(), shared[k], states[k], firstResult + k, shape.length);
    }
    if constexpr (P + 1 < Program::phases) return runFrom<P + 1>();
    else return true;
  }
};

template <int PACKS, bool RAGGED, bool TRANSPOSED, class Program>
WB_INLINE void reduceColumns(const Program& program, const ColumnShape& shape) {
  using Index = typename Program::Index;
  ColumnWalk<PACKS, TRANSPOSED, Program> walk{program, shape};
  walk.pack = Index(blockIdx.x) * Index(walk.across()) + Index(walk.x());
  const Index slab = shape.packsAcross.divide(walk.pack);
  const Index column = (walk.pack - slab * Index(shape.packsAcross.value)) * PACK;
  const bool exists = slab < Index(shape.outer);
  walk.count = exists ? packCount<RAGGED>(Index(shape.inner) - column) : 0;
  walk.top = exists ? slab * Index(shape.length) * Index(shape.inner) + column : 0;
  walk.firstResult = slab * Index(shape.inner) + column;
#pragma unroll
  for (int k = 0; k < PACK; k++) program.begin(walk.shared[k], walk.resultOf(k));
  if (!walk.template runFrom<0>() || walk.y() > 0) return;
#pragma unroll
  for (int k = 0; k < PACK; k++)
    if (k < walk.count) program.end(walk.shared[k], walk.firstResult + k);
}

}  // namespace wb
