// The skeleton for kernels with no reduction.
//
// Every skeleton runs a generated Program, which has:
//   Shared    values that are the same along a row; begin() fills in those that need no reduction
//   Inputs    what load() reads for one pack
//   element() the work on element k of a pack in one phase, which feeds States and fills Outputs for store()
//   States    the reducers of one phase; finish() turns them into Shared values for the next
//   move()    copies one element's Outputs, and prefetch() asks for dense inputs ahead of their use
//   end()     the stores of one value a row
#pragma once
#include "access.h"

namespace wb {

struct NoStates {};

template <int PACKS, class Program> WB_INLINE void map(const Program& program, i64 size) {
  using Index = typename Program::Index;
  typename Program::Shared shared;
  typename Program::Inputs inputs[PACKS];
  Place<Index> places[PACKS];
  // All loads start before the first is used, to keep enough bytes in flight.
#pragma unroll
  for (int i = 0; i < PACKS; i++) {
    const Index flat = ((Index(blockIdx.x) * PACKS + i) * Index(blockDim.x) + Index(threadIdx.x)) * PACK;
    places[i] = {flat, flat, packCount<true>(Index(size) - flat)};
  }
#pragma unroll
  for (int i = 0; i < PACKS; i++) inputs[i] = program.load(places[i]);
  program.begin(shared, 0);
#pragma unroll
  for (int i = 0; i < PACKS; i++) {
    if (places[i].count == 0) break;
    NoStates states;
    typename Program::Outputs outputs;
#pragma unroll
    for (int k = 0; k < PACK; k++) program.element(Phase<0>(), shared, inputs[i], places[i], k, 0, states, outputs);
    program.store(Phase<0>(), places[i], outputs);
  }
}

}  // namespace wb
