// The skeleton for kernels with no reduction.
//
// Every skeleton runs a generated Program, which has:
//   Shared    values that are the same along a row; begin() fills in those that need no reduction
//   Inputs    what load() reads for one pack; loadCommon() adds what all rows share, which the cache holds
//   element() the work on element k of a pack in one phase, which feeds States and fills an Output for store()
//   States    the reducers of one phase, to be settled after each pack; finish() turns them into Shared values
//   end()     the stores of one value a row
//   store<true>() is for a pack that the caller knows to be aligned, whatever the rows' length
//   prefetch()    asks for dense inputs ahead of their use
//   stage(), unstage()  put the transposed inputs into a tile and take a pack of them out, if load() leaves them out
#pragma once
#include "access.h"

namespace wb {

struct NoStates {
  WB_INLINE void settle() {}
};

// For a pack whose elements lie along the reduced axis, if there is one.
template <int P, class Program, class States, class Index>
WB_INLINE Pack<typename Program::Output> runPack(const Program& program, const typename Program::Shared& shared,
                                                 typename Program::Inputs& inputs, const Place<Index>& place, States& states) {
  Pack<typename Program::Output> outputs;
  program.loadCommon(inputs, place);
#pragma unroll
  for (int k = 0; k < PACK; k++) program.element(Phase<P>(), shared, inputs, place, k, place.along + k, states, outputs.at[k]);
  if (place.count > 0) states.settle();
  return outputs;
}

// Threads take packs in memory order.
struct InOrder {
  i64 size;
  template <int PACKS, class Index> WB_INLINE Place<Index> placeOf(int i) const {
    const Index flat = ((Index(blockIdx.x) * PACKS + i) * Index(blockDim.x) + Index(threadIdx.x)) * PACK;
    return {flat, flat, packCount<true>(Index(size) - flat)};
  }
};

// For a result whose packs are unaligned, and would each fill only part of their sectors. Threads take single elements.
struct OneByOne {
  i64 size;
  template <int PACKS, class Index> WB_INLINE Place<Index> placeOf(int i) const {
    const Index flat = (Index(blockIdx.x) * PACKS + i) * Index(blockDim.x) + Index(threadIdx.x);
    return {flat, flat, flat < Index(size)};
  }
};

// For a transposed input. A warp takes 8 rows by 4 packs, so it fills its memory sectors in both directions, and a
// block of 8 warps takes 32 rows by 8 packs, PACKS times side by side. A row has the packs that begin in it.
template <bool RAGGED> struct InTiles {
  i64 rows, width;
  Divisor tilesAcross;
  template <int PACKS, class Index> WB_INLINE Place<Index> placeOf(int i) const {
    const Index tileRow = tilesAcross.divide(i32(blockIdx.x)), tileColumn = blockIdx.x - tileRow * Index(tilesAcross.value);
    const Index row = tileRow * 32 + threadIdx.x / 64 * 8 + threadIdx.x % 32 / 4;
    const Index column = ((tileColumn * PACKS + i) * 8 + threadIdx.x / 32 % 2 * 4 + threadIdx.x % 4) * PACK;
    const Index top = min(row, Index(rows)) * Index(width), flat = (RAGGED ? (top + PACK - 1) & -PACK : top) + column;
    if (row >= Index(rows) || flat - top >= Index(width)) return {0, 0, 0};
    return {flat, flat, RAGGED ? packCount<true>(Index(rows * width) - flat) : PACK};
  }
};

template <int PACKS, class Program, class Order> WB_INLINE void map(const Program& program, const Order& order) {
  using Index = typename Program::Index;
  typename Program::Shared shared;
  typename Program::Inputs inputs[PACKS];
  Place<Index> places[PACKS];
  // All loads start before the first is used, to keep enough bytes in flight.
#pragma unroll
  for (int i = 0; i < PACKS; i++) {
    places[i] = order.template placeOf<PACKS, Index>(i);
    inputs[i] = program.load(places[i]);
  }
  program.begin(shared, 0);
#pragma unroll
  for (int i = 0; i < PACKS; i++) {
    if (places[i].count == 0) break;
    NoStates states;
    program.store(Phase<0>(), places[i], runPack<0>(program, shared, inputs[i], places[i], states));
  }
}

}  // namespace wb
