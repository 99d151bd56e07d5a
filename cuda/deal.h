// Packs that are unaligned or far apart would each fill only part of their memory sectors. So a warp deals its outputs
// round through shared memory, until neighbouring threads hold neighbouring elements.
#pragma once
#include "access.h"

namespace wb {

// For a warp's run of at most PACKS packs a thread, in a block of at most THREADS.
template <int PACKS, int THREADS, class Program> struct Dealer {
  using Index = typename Program::Index;
  using Output = typename Program::Output;
  static constexpr bool FITS = THREADS * PACKS * sizeof(Pack<Output>) <= 32768;
  Pack<Output>* packs;
  int lane;

  WB_INLINE explicit Dealer(u32 thread) : lane(thread % 32) {
    __shared__ Pack<Output> memory[THREADS * PACKS];
    packs = memory + thread / 32 * 32 * PACKS;
    __syncwarp();
  }

  WB_INLINE Output& operator[](int at) const { return reinterpret_cast<Output*>(packs)[at]; }

  template <bool RAGGED> WB_INLINE void put(int at, const Pack<Output>& outputs, int count) const {
    if (!RAGGED && count > 0) packs[u32(at) / PACK] = outputs;
#pragma unroll
    for (int k = 0; k < PACK; k++)
      if (RAGGED && k < count) (*this)[at + k] = outputs.at[k];
  }

  // Stores places `begin` to `end` of the run, whose place 0 is `flat`, a multiple of four. `begin` is less than four.
  template <int P> WB_INLINE void store(const Program& program, Index flat, int begin, int end) const {
    __syncwarp();
#pragma unroll
    for (int i = 0; i < PACKS; i++) {
      const int at = (i * 32 + lane) * PACK;
      if ((i > 0 || at >= begin) && at + PACK <= end) program.template store<true>(Phase<P>(), {flat + at, 0, PACK}, packs[i * 32 + lane]);
    }
    if (begin == 0 && end % PACK == 0) return;
    const int edge = lane < PACK ? lane : (end & -PACK) + lane - PACK;
    if (edge >= begin && edge < end) program.store(Phase<P>(), {flat + edge, 0, 1}, {(*this)[edge]});
  }
};

}  // namespace wb
