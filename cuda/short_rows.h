// The skeleton for rows so short that each is one thread's work. It adds them in order, as one lane of rows.h would.
#pragma once
#include "deal.h"
#include "map.h"
#include "merge.h"

namespace wb {

constexpr int SHORT_ROW_THREADS = 256;

struct ShortRowShape {
  i64 rows;
};

template <int LENGTH, class Program> struct ShortRow {
  using Index = typename Program::Index;
  using Output = typename Program::Output;
  static constexpr int PACKS = (LENGTH + PACK - 1) / PACK;
  using Deal = Dealer<PACKS, SHORT_ROW_THREADS, Program>;
  Index row;
  // How many rows exist from the warp's first on. A thread past them repeats the last row and stores nothing.
  Index left;
  typename Program::Shared shared;
  typename Program::Inputs inputs[PACKS];

  static WB_INLINE int lane() { return threadIdx.x % 32; }

  WB_INLINE Place<Index> placeOf(int i) const { return {row * LENGTH + i * PACK, i * PACK, packCount<true>(LENGTH - i * PACK)}; }

  WB_INLINE void load(const Program& program, Index wanted, Index rows) {
    row = min(wanted, rows - 1), left = rows - wanted + lane();
#pragma unroll
    for (int i = 0; i < PACKS; i++) inputs[i] = program.load(placeOf(i));
    program.begin(shared, row);
  }

  template <int P> WB_INLINE void deal(const Program& program, const Pack<Output> (&outputs)[PACKS], Index rows) const {
    const Deal dealer(threadIdx.x);
#pragma unroll
    for (int i = 0; i < PACKS; i++) dealer.template put<LENGTH % PACK != 0>(lane() * LENGTH + i * PACK, outputs[i], placeOf(i).count);
    dealer.template store<P>(program, (rows - left) * LENGTH, 0, max(Index(0), min(left, Index(32))) * LENGTH);
  }

  template <int P> WB_INLINE void runFrom(const Program& program, Index rows) {
    constexpr bool DEALS = Program::stores(Phase<P>()) && LENGTH > 2 && LENGTH != PACK && Deal::FITS;
    auto states = program.start(Phase<P>());
    Pack<Output> outputs[PACKS];
#pragma unroll
    for (int i = 0; i < PACKS; i++) {
      outputs[i] = runPack<P>(program, shared, inputs[i], placeOf(i), states);
      if (!DEALS && lane() < left) program.store(Phase<P>(), placeOf(i), outputs[i]);
    }
    if constexpr (DEALS) deal<P>(program, outputs, rows);
    if constexpr (P < Program::reductions) program.finish(Phase<P>(), shared, states, row, LENGTH);
    if constexpr (P + 1 < Program::phases) runFrom<P + 1>(program, rows);
    else if (lane() < left) program.end(shared, row);
  }
};

// A thread takes ROWS rows at a time, `step` apart, to keep enough bytes in flight.
template <int LENGTH, int ROWS, class Program, class Index>
WB_INLINE void runRows(ShortRow<LENGTH, Program> (&own)[ROWS], const Program& program, Index first, int step, Index rows) {
#pragma unroll
  for (int i = 0; i < ROWS; i++) own[i].load(program, first + i * step, rows);
#pragma unroll
  for (int i = 0; i < ROWS; i++) own[i].template runFrom<0>(program, rows);
}

template <int LENGTH, int ROWS, class Program> WB_INLINE void reduceShortRows(const Program& program, const ShortRowShape& shape) {
  using Index = typename Program::Index;
  ShortRow<LENGTH, Program> own[ROWS];
  runRows(own, program, Index(blockIdx.x) * ROWS * SHORT_ROW_THREADS + Index(threadIdx.x), SHORT_ROW_THREADS, Index(shape.rows));
}

}  // namespace wb
