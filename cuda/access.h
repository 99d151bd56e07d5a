// How a GPU thread finds, loads and stores its pack of four neighbouring elements.
#pragma once
#include "philox.h"

namespace wb {

constexpr int PACK = 4;

template <class T> struct alignas(sizeof(T) % 4 == 0 ? 16 : PACK * alignof(T)) Pack { T at[PACK]; };

// Where a pack lies: its first element's flat index and place along the reduced axis, and how many elements exist.
template <class Index> struct Place {
  Index flat, along;
  int count;
};

// Launch arguments are all 8 bytes wide. A kernel whose indices fit 31 bits reads their low halves.
struct Divisor {
  i64 value, magic, shift;
  WB_INLINE i32 divide(i32 n) const { return i32((__umulhi(u32(n), u32(magic)) + u32(n)) >> u32(shift)); }
  WB_INLINE i64 divide(i64 n) const { return i64(u64(n) / u64(value)); }
};

struct Dense {
  template <class Index> WB_INLINE Index operator()(Index flat) const { return flat; }
  WB_INLINE i64 step() const { return 1; }
};

// Axes run from the innermost outwards. The outermost needs no size.
template <int RANK> struct Strided {
  i64 stride;
  Divisor size;
  Strided<RANK - 1> outer;
  template <class Index> WB_INLINE Index operator()(Index flat) const {
    const Index above = size.divide(flat);
    return (flat - above * Index(size.value)) * Index(stride) + outer(above);
  }
  WB_INLINE i64 step() const { return stride; }
};

template <> struct Strided<1> {
  i64 stride;
  template <class Index> WB_INLINE Index operator()(Index flat) const { return flat * Index(stride); }
  WB_INLINE i64 step() const { return stride; }
};

// How a pack's elements lie in memory: adjacent and aligned, all at one address, evenly spaced, or anyhow.
enum Form { ALIGNED, REPEATED, SPACED, SCATTERED };

template <Form FORM, class Layout, class Index> WB_INLINE Index locate(const Layout& layout, Index flat, int k) {
  if constexpr (FORM == SCATTERED) return layout(flat + k);
  else return layout(flat) + (FORM == ALIGNED ? k : FORM == REPEATED ? 0 : k * Index(layout.step()));
}

// A step that is known here becomes part of the instruction.
template <Form FORM, class T, class Layout, class Index> WB_INLINE T* addressOf(T* data, const Layout& layout, Index flat, int k) {
  if constexpr (FORM == ALIGNED || isSame<Layout, Dense>) return data + layout(flat) + k;
  else return data + locate<FORM>(layout, flat, k);
}

template <bool FIRST, class A, class B> struct Choice { using Type = A; };
template <class A, class B> struct Choice<false, A, B> { using Type = B; };

// A struct of small elements would be moved piece by piece; these types move in one instruction.
template <int BYTES> struct Whole { using Type = uint4; };
template <> struct Whole<1> { using Type = u8; };
template <> struct Whole<2> { using Type = u16; };
template <> struct Whole<4> { using Type = u32; };
template <> struct Whole<8> { using Type = u64; };
template <> struct Whole<32> { using Type = Pack<u64>; };

// No kernel writes to its inputs. Saying so lets the compiler start a load ahead of earlier stores.
template <class To, class T> WB_INLINE To read(const T* from) {
  if constexpr (sizeof(To) > 16) {
    struct Pair { uint4 low, high; };
    return bitCast<To>(Pair{read<uint4>(from), read<uint4>(from + PACK / 2)});
  } else {
    return bitCast<To>(__ldg(reinterpret_cast<const typename Whole<sizeof(To)>::Type*>(from)));
  }
}

// A pack as it came from memory. Small elements stay packed until they are used, so that nothing waits for a load.
template <Form FORM, class T> struct Loaded {
  static constexpr bool PACKED = FORM == ALIGNED && sizeof(T) < 4;
  static constexpr int PER_WORD = PACKED ? 4 / sizeof(T) : 1;
  using Piece = typename Choice<sizeof(T) == 1, u8, u16>::Type;
  typename Choice<PACKED, u32, T>::Type words[PACK / PER_WORD];

  WB_INLINE T at(int k) const {
    if constexpr (PACKED) return bitCast<T>(Piece(words[k / PER_WORD] >> k % PER_WORD * 8 * sizeof(T)));
    else return words[k];
  }
  // Stops the compiler from holding on to the widened elements instead, which would take twice the registers.
  WB_INLINE void keepPacked() {
    if constexpr (PACKED)
      for (u32& word : words) asm volatile("" : "+r"(word));
  }
  WB_INLINE void put(int k, T value) {
    if constexpr (PACKED) words[k / PER_WORD] |= u32(bitCast<Piece>(value)) << k % PER_WORD * 8 * sizeof(T);
    else words[k] = value;
  }
};

template <Form FORM, class T, class Layout, class Index>
WB_INLINE Loaded<FORM, T> load(const T* data, const Layout& layout, Index flat, int count) {
  if constexpr (FORM == ALIGNED)
    if (count == PACK) return read<Loaded<FORM, T>>(data + layout(flat));
  Loaded<FORM, T> pack = {};
#pragma unroll
  for (int k = 0; k < PACK; k++)
    if ((FORM == REPEATED ? 0 : k) < count) pack.put(k, read<T>(addressOf<FORM>(data, layout, flat, k)));
  return pack;
}

template <class Stored, class T> WB_INLINE auto narrowToBits(const Pack<T>& values) {
  Pack<Stored> pack;
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(Stored) == 2) {
    u32 pairs[2];
#pragma unroll
    for (int i = 0; i < 2; i++) {
      const f32 low = values.at[2 * i], high = values.at[2 * i + 1];
      if (isSame<Stored, bf16>) asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pairs[i]) : "f"(high), "f"(low));
      else asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pairs[i]) : "f"(high), "f"(low));
    }
    return u64(pairs[1]) << 32 | pairs[0];
  }
#endif
#pragma unroll
  for (int k = 0; k < PACK; k++) pack.at[k] = narrow<Stored>(values.at[k]);
  return bitCast<typename Whole<sizeof pack>::Type>(pack);
}

template <Form FORM, class Stored, class Layout, class Index, class T>
WB_INLINE void store(Stored* data, const Layout& layout, Index flat, int count, const Pack<T>& values) {
  if (FORM == ALIGNED && count == PACK) {
    const auto bits = narrowToBits<Stored>(values);
    *reinterpret_cast<typename Whole<sizeof bits>::Type*>(data + layout(flat)) = bits;
    return;
  }
#pragma unroll
  for (int k = 0; k < PACK; k++)
    if (k < count) *addressOf<FORM>(data, layout, flat, k) = narrow<Stored>(values.at[k]);
}

// Asks for a stretch of memory to be brought into the L2 cache, without waiting for it.
template <class T, class Index> WB_INLINE void prefetch(const T* data, Index flat, Index count) {
#if __CUDA_ARCH__ >= 900
  const u64 begin = u64(data + flat) & ~15ull, end = u64(data + flat + count) & ~15ull;
  if (end > begin) asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(begin), "r"(u32(end - begin)));
#endif
}

template <Form FORM, class Layout, class Index>
WB_INLINE Loaded<FORM, i32> draw(u64 seed, u64 firstWord, const Layout& layout, Index flat) {
  if constexpr (FORM == ALIGNED) return bitCast<Loaded<FORM, i32>>(philox(seed, (firstWord + layout(flat)) / 4));
  Loaded<FORM, i32> pack;
#pragma unroll
  for (int k = 0; k < PACK; k++) pack.put(k, philoxWord(seed, firstWord + locate<FORM>(layout, flat, k)));
  return pack;
}

template <int P> struct Phase {};

// Unless a kernel is RAGGED its packs are whole or absent, which spares it the code for partial ones.
template <bool RAGGED, class Index> WB_INLINE int packCount(Index left) {
  if constexpr (RAGGED) return left >= PACK ? PACK : left > 0 ? int(left) : 0;
  else return left > 0 ? PACK : 0;
}

}  // namespace wb
