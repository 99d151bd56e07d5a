// A reduction over the results of short rows, begun in the rows' own kernel so that they need not pass through memory.
//
// It must give the bits that rows.h gives for a row that is cut. There the warps of a block work apart until each has
// merged its lanes. So here a whole block stands for one such warp: it computes the rows that the warp would have
// loaded, and leaves the warp's state. A second launch merges the states.
#pragma once
#include "rows.h"
#include "short_rows.h"

namespace wb {

constexpr int CUT_LANES = 256, CUT_WARPS = CUT_LANES / 32;

template <int LENGTH, int ROWS, class Program, class Total>
WB_INLINE void beginTotal(const Program& program, const Total& total, const RowShape& shape) {
  using Index = typename Program::Index;
  using Result = decltype(program.result({}));
  // A warp's packs make runs of RUN rows, GAP apart, and this block covers RUNS of them with one row a thread.
  constexpr int RUN = 32 * PACK, GAP = CUT_LANES * PACK, RUNS = SHORT_ROW_THREADS / RUN;
  __shared__ Pack<Result> results[2][ROWS * RUNS][32];
  const Index begin = blockIdx.x / CUT_WARPS * Index(shape.segment), end = min(Index(shape.length), begin + Index(shape.segment));
  const int thread = threadIdx.x;
  typename Total::Shared shared;
  total.begin(shared, 0);
  auto states = total.start(Phase<0>());
  // Two sets of results take turns, so that the other warps need not wait while the first adds.
#pragma unroll 1
  for (Index top = begin + blockIdx.x % CUT_WARPS * RUN, turn = 0; top < end; top += ROWS * RUNS * GAP, turn ^= 1) {
    ShortRow<LENGTH, Program> own[ROWS];
    runRows(own, program, top + thread / RUN * GAP + thread % RUN, RUNS * GAP, end);
#pragma unroll
    for (int i = 0; i < ROWS; i++) reinterpret_cast<Result*>(results[turn][i * RUNS])[thread] = program.result(own[i].shared);
    __syncthreads();
#pragma unroll 1
    for (int run = 0; thread < 32 && run < ROWS * RUNS; run++) {
      const typename Total::Index along = top + run * GAP + thread * PACK;
      const Place<typename Total::Index> place = {along, along, packCount<true>(end - along)};
      auto inputs = total.load(place);
      inputs.results = results[turn][run][thread];
      runPack<0>(total, shared, inputs, place, states);
    }
  }
  if (thread >= 32) return;
  mergeInWarp(states, shared, 32);
  if (thread == 0) static_cast<decltype(states)*>(shape.scratch.states)[blockIdx.x] = states;
}

// One block.
template <class Total> WB_INLINE void finishTotal(const Total& total, const RowShape& shape) {
  using States = typename Total::States0;
  struct alignas(16) Part { States ofWarps[CUT_WARPS]; };
  typename Total::Shared shared;
  total.begin(shared, 0);
  States states = total.start(Phase<0>());
#pragma unroll(sizeof(States) <= 16 ? 4 : 1)
  for (int i = threadIdx.x; i < int(shape.parts.value); i += CUT_LANES) {
    Part part = static_cast<const Part*>(shape.scratch.states)[i];
#pragma unroll
    for (int gap = CUT_WARPS / 2; gap > 0; gap /= 2)
#pragma unroll
      for (int warp = 0; warp < gap; warp++) part.ofWarps[warp].merge(part.ofWarps[warp + gap], shared);
    states.merge(part.ofWarps[0], shared);
  }
  mergeInBlock(states, shared, CUT_LANES);
  if (threadIdx.x > 0) return;
  total.finish(Phase<0>(), shared, states, 0, shape.length);
  total.end(shared, 0);
}

}  // namespace wb
