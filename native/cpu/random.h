// The loop that draws words from the Philox stream.
#pragma once
#include "philox.h"
#include "tile.h"
#include "vectors.h"

namespace wb {
namespace {

// The BLOCK words from `firstBlock` on: the rounds of cuda/philox.h, for many counters side by side. The high half
// of each lane holds leftovers, which no product reads.
WB_INLINE void drawBlock(i32* out, u64 seed, u64 firstBlock) {
  // Enough independent vectors to hide a product's latency, and few enough to stay in registers.
  constexpr int GROUPS = 2;
  Words lanes;
  for (int lane = 0; lane < WORD_LANES; lane++) lanes[lane] = lane;
  for (int first = 0; first < BLOCK / 4; first += GROUPS * WORD_LANES) {
    Words a[GROUPS], b[GROUPS], c[GROUPS] = {}, d[GROUPS] = {};
    for (int g = 0; g < GROUPS; g++) a[g] = lanes + (firstBlock + first + g * WORD_LANES), b[g] = a[g] >> 32;
#pragma GCC unroll 10
    for (u64 round = 0; round < 10; round++)
      for (int g = 0; g < GROUPS; g++) {
        const Words left = multiplyLow(a[g], 0xD2511F53u), right = multiplyLow(c[g], 0xCD9E8D57u);
        a[g] = right >> 32 ^ (b[g] ^ (seed + round * 0x9E3779B9u)), b[g] = right;
        c[g] = left >> 32 ^ (d[g] ^ ((seed >> 32) + round * 0xBB67AE85u)), d[g] = left;
      }
    for (int g = 0; g < GROUPS; g++) {
      const Words front = (a[g] & 0xffffffffu) | b[g] << 32, back = (c[g] & 0xffffffffu) | d[g] << 32;
      storeInterleaved(out + 4 * (first + g * WORD_LANES), front, back);
    }
  }
}

void random(const Step& step, Frame& frame) {
  i32* out = outputOf<i32>(step, frame);
  const u64 seed = u64(*inputOf<f64>(step, frame, 0)), firstWord = u64(*inputOf<f64>(step, frame, 1));
  const i64 stride = strideOf(step.layout);
  forEachRun(step.layout, frame, [&](i64 at, i64 index, i64 count) {
    const u64 word = firstWord + index;
    i64 i = 0;
    for (; i < count && (stride != 1 || (word + i) % 4 != 0); i++) out[at + i] = philoxWord(seed, word + i * stride);
    for (; i < count; i += BLOCK) drawBlock(out + at + i, seed, (word + i) / 4);
  });
}

}  // namespace
}  // namespace wb
