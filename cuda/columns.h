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

template <class States> struct Lone { States at[1]; };

// TRANSPOSED: an input lies along the length in memory, so the two axes of the block change places.
// TURNED: the program also numbers its elements that way, and stores none. A thread then owns just one column.
template <int PACKS, bool TRANSPOSED, bool TURNED, class Program> struct ColumnWalk {
  static constexpr int WIDTH = TURNED ? 1 : PACK;
  using Index = typename Program::Index;
  const Program& program;
  const ColumnShape& shape;
  Index pack, top, firstResult;
  int count;
  typename Program::Shared shared[WIDTH];

  static WB_INLINE u32 x() { return TRANSPOSED ? threadIdx.y : threadIdx.x; }
  static WB_INLINE u32 y() { return TRANSPOSED ? threadIdx.x : threadIdx.y; }
  static WB_INLINE u32 across() { return TRANSPOSED ? blockDim.y : blockDim.x; }
  static WB_INLINE u32 down() { return TRANSPOSED ? blockDim.x : blockDim.y; }

  WB_INLINE Index resultOf(int k) const { return k < count ? firstResult + k : 0; }

  template <int P, class States> WB_INLINE void sweep(States (&states)[WIDTH]) {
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
        for (int k = 0; k < WIDTH; k++) {
          program.element(Phase<P>(), shared[k], inputs[i], places[i], k, places[i].along, states[k], outputs.at[k]);
          if (k < places[i].count) states[k].settle();
        }
        program.store(Phase<P>(), places[i], outputs);
      }
    }
  }

  // Each round's loads start at the end of the round before. Otherwise the compiler would start only a few at a time.
  template <int P, class States> WB_INLINE void sweepTurned(States& states) {
    const Index begin = Index(blockIdx.y) * Index(shape.segment), end = min(Index(shape.length), begin + Index(shape.segment));
    const Index step = down();
    typename Program::Inputs inputs[PACKS];
    const auto placeAt = [&](Index along) { return Place<Index>{top + min(along, end - 1), along, along < end ? count : 0}; };
    const auto loadFrom = [&](Index first) {
      const Index later = first + step * PACKS;
      if (y() == 0 && count > 0 && later < end) program.prefetch(top + later, min(end - later, step * PACKS));
#pragma unroll
      for (int i = 0; i < PACKS; i++) inputs[i] = program.load({placeAt(first + i * step).flat, 0, 1});
    };
    loadFrom(begin + y());
#pragma unroll 1
    for (Index first = begin + y();;) {
#pragma unroll
      for (int i = 0; i < PACKS; i++) {
        const Place<Index> place = placeAt(first + i * step);
        typename Program::Output none;
        program.element(Phase<P>(), shared[0], inputs[i], place, 0, place.along, states, none);
        if (place.count > 0) states.settle();
      }
      first += step * PACKS;
      if (first >= end) return;
      loadFrom(first);
    }
  }

  // Halves along y until one state is left, and hands it to every thread of the column.
  template <class States> WB_INLINE void mergeDown(States (&states)[WIDTH]) {
    // A thread's four columns share their barriers, where shared memory has room for that.
    constexpr int TOGETHER = sizeof(States) <= 16 && Program::reductions <= 4 ? WIDTH : 1;
    __shared__ States passed[TOGETHER][COLUMN_THREADS / 2];
    if (down() == 1) return;
    const int thread = y() * across() + x();
#pragma unroll
    for (int from = 0; from < WIDTH; from += TOGETHER) {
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

  template <class States> WB_INLINE bool mergeParts(States (&states)[WIDTH]) {
    using Part = typename Choice<TURNED, Lone<States>, Pack<States>>::Type;
    Part* ofPack = static_cast<Part*>(shape.scratch.states) + pack;
    const Index packsInPart = Index(gridDim.x) * Index(across());
#pragma unroll
    for (int k = 0; k < WIDTH; k++) {
      if (y() == 0) ofPack[blockIdx.y * packsInPart].at[k] = states[k];
      states[k].start();
    }
    if (!isLastBlock(shape.scratch.tickets + blockIdx.x, gridDim.y)) return false;
#pragma unroll 1
    for (Index part = y(); part < gridDim.y; part += down()) {
      const Part ofPart = loadPart(ofPack + part * packsInPart);
#pragma unroll
      for (int k = 0; k < WIDTH; k++) states[k].merge(ofPart.at[k], shared[k]);
    }
    mergeDown(states);
    return true;
  }

  // False if another block will finish these columns.
  template <int P> WB_INLINE bool runFrom() {
    decltype(program.start(Phase<P>())) states[WIDTH];
#pragma unroll
    for (int k = 0; k < WIDTH; k++) states[k] = program.start(Phase<P>());
    if constexpr (TURNED) sweepTurned<P>(states[0]);
    else sweep<P>(states);
    if constexpr (P < Program::reductions) {
      mergeDown(states);
      if constexpr (Program::phases == 1) {
        if (y() > 0 && gridDim.y == 1) return false;
        if (gridDim.y > 1 && (!mergeParts(states) || y() > 0)) return false;
      }
#pragma unroll
      for (int k = 0; k < WIDTH; k++)
        if (k < count) program.finish(Phase<P>(), shared[k], states[k], firstResult + k, shape.length);
    }
    if constexpr (P + 1 < Program::phases) return runFrom<P + 1>();
    else return true;
  }
};

template <int PACKS, bool RAGGED, bool TRANSPOSED, bool TURNED, class Program>
WB_INLINE void reduceColumns(const Program& program, const ColumnShape& shape) {
  using Index = typename Program::Index;
  using Walk = ColumnWalk<PACKS, TRANSPOSED, TURNED, Program>;
  constexpr int WIDTH = Walk::WIDTH;
  Walk walk{program, shape};
  walk.pack = Index(blockIdx.x) * Index(walk.across()) + Index(walk.x());
  const Index slab = shape.packsAcross.divide(walk.pack);
  const Index column = (walk.pack - slab * Index(shape.packsAcross.value)) * WIDTH;
  const bool exists = slab < Index(shape.outer);
  walk.count = !exists ? 0 : TURNED ? 1 : packCount<RAGGED>(Index(shape.inner) - column);
  walk.top = !exists ? 0 : TURNED ? walk.pack * Index(shape.length) : slab * Index(shape.length) * Index(shape.inner) + column;
  walk.firstResult = slab * Index(shape.inner) + column;
#pragma unroll
  for (int k = 0; k < WIDTH; k++) program.begin(walk.shared[k], walk.resultOf(k));
  if (!walk.template runFrom<0>() || walk.y() > 0) return;
#pragma unroll
  for (int k = 0; k < WIDTH; k++)
    if (k < walk.count) program.end(walk.shared[k], walk.firstResult + k);
}

}  // namespace wb
