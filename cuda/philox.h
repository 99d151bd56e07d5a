// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). Word w of a stream is word w % 4 of block w / 4.
#pragma once
#include "types.h"

namespace wb {

struct PhiloxBlock { u32 words[4]; };

WB_INLINE PhiloxBlock philox(u64 seed, u64 block) {
  u32 a = u32(block), b = u32(block >> 32), c = 0, d = 0, low = u32(seed), high = u32(seed >> 32);
#ifdef __CUDACC__
#pragma unroll
#else
#pragma GCC unroll 10
#endif
  for (int round = 0; round < 10; round++) {
    const u64 first = u64(a) * 0xD2511F53u, second = u64(c) * 0xCD9E8D57u;
    a = u32(second >> 32) ^ b ^ low, b = u32(second);
    c = u32(first >> 32) ^ d ^ high, d = u32(first);
    low += 0x9E3779B9u, high += 0xBB67AE85u;
  }
  return {{a, b, c, d}};
}

WB_INLINE i32 philoxWord(u64 seed, u64 word) {
  const PhiloxBlock block = philox(seed, word / 4);
  return i32(word & 2 ? (word & 1 ? block.words[3] : block.words[2]) : (word & 1 ? block.words[1] : block.words[0]));
}

}  // namespace wb
