// The few things that a compiler cannot vectorise well by itself, each with a plain form for other processors.
// The AVX-512 loops use the AVX2 forms.
#pragma once
#include "tile.h"
#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace wb {
namespace {

#ifdef __AVX2__
constexpr int WORD_LANES = 4;
#else
constexpr int WORD_LANES = 1;
#endif
using Words = u64 __attribute__((vector_size(WORD_LANES * sizeof(u64))));

// The whole product of each lane's low 32 bits.
WB_INLINE Words multiplyLow(Words a, u32 b) {
#ifdef __AVX2__
  return Words(_mm256_mul_epu32(__m256i(a), _mm256_set1_epi64x(b)));
#else
  return Words{u64(u32(a[0])) * b};
#endif
}

// Writes a[0], b[0], a[1], b[1] and so on.
WB_INLINE void storeInterleaved(void* out, Words a, Words b) {
#ifdef __AVX2__
  const Words pairs[] = {{a[0], b[0], a[1], b[1]}, {a[2], b[2], a[3], b[3]}};
#else
  const Words pairs[] = {a, b};
#endif
  for (int i = 0; i < 2; i++) __builtin_memcpy(static_cast<char*>(out) + i * sizeof a, &pairs[i], sizeof a);
}

template <class Half> WB_INLINE void widenBlock(f32* out, const Half* in) {
  WB_EACH_IN_BLOCK(k) out[k] = widen(in[k]);
}

template <class Half> WB_INLINE void narrowBlock(Half* out, const f32* in) {
  WB_EACH_IN_BLOCK(k) out[k].bits = narrow<Half>(in[k]).bits;
}

#ifdef __AVX2__
WB_INLINE void widenBlock(f32* out, const f16* in) {
  for (int k = 0; k < BLOCK; k += 8) _mm256_storeu_ps(out + k, _mm256_cvtph_ps(_mm_loadu_si128((__m128i*)(in + k))));
}

WB_INLINE void narrowBlock(f16* out, const f32* in) {
  for (int k = 0; k < BLOCK; k += 8)
    _mm_storeu_si128((__m128i*)(out + k), _mm256_cvtps_ph(_mm256_loadu_ps(in + k), _MM_FROUND_TO_NEAREST_INT));
}
#endif

// Copies whole cache lines straight to memory, which saves reading what they held before.
WB_INLINE void copyPastCache(char* out, const char* in, i64 bytes) {
  i64 done = 0;
#ifdef __AVX2__
  const i64 head = -u64(out) % CACHE_LINE;
  if (head < bytes) {
    if (head) __builtin_memcpy(out, in, head);
    for (done = head; done + CACHE_LINE <= bytes; done += CACHE_LINE)
      for (i64 at = done; at < done + CACHE_LINE; at += 32)
        _mm256_stream_si256((__m256i*)(out + at), _mm256_loadu_si256((const __m256i*)(in + at)));
  }
#endif
  if (done < bytes) __builtin_memcpy(out + done, in + done, bytes - done);
}

}  // namespace
}  // namespace wb
