// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). Word w of a stream is word w % 4 of block w / 4.
#pragma once
#include "types.h"

namespace wb {

struct PhiloxBlock { u32 words[4]; };

struct Halves { u32 low, high; };

WB_INLINE Halves productOf(u32 a, u32 b) {
#ifdef __CUDACC__
  // Written in C++, it compiles to an addition more.
  Halves product;
  asm("{ .reg .u64 wide; mul.wide.u32 wide, %2, %3; mov.b64 {%0, %1}, wide; }" : "=r"(product.low), "=r"(product.high) : "r"(a), "r"(b));
  return product;
#else
  const u64 product = u64(a) * b;
  return {u32(product), u32(product >> 32)};
#endif
}

WB_INLINE PhiloxBlock philox(u64 seed, u64 block) {
  u32 a = u32(block), b = u32(block >> 32), c = 0, d = 0, low = u32(seed), high = u32(seed >> 32);
#ifdef __CUDACC__
#pragma unroll
#else
#pragma GCC unroll 10
#endif
  for (int round = 0; round < 10; round++) {
    const Halves first = productOf(a, 0xD2511F53u), second = productOf(c, 0xCD9E8D57u);
    a = second.high ^ b ^ low, b = second.low;
    c = first.high ^ d ^ high, d = first.low;
    low += 0x9E3779B9u, high += 0xBB67AE85u;
  }
  return {{a, b, c, d}};
}

WB_INLINE i32 philoxWord(u64 seed, u64 word) {
  const PhiloxBlock block = philox(seed, word / 4);
  return i32(word & 2 ? (word & 1 ? block.words[3] : block.words[2]) : (word & 1 ? block.words[1] : block.words[0]));
}

}  // namespace wb
