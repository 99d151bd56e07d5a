// How a GPU thread finds, loads and stores its pack of four neighbouring elements.
#pragma once
#include "philox.h"

namespace wb {

constexpr int PACK = 4;

template <class T> struct alignas(sizeof(T) < 4 ? PACK * sizeof(T) : 16) Pack { T at[PACK]; };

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

// A struct of small elements would be moved piece by piece; these types move in one instruction.
template <int BYTES> struct Whole { using Type = Pack<u32>; };
template <> struct Whole<4> { using Type = u32; };
template <> struct Whole<8> { using Type = u64; };
template <> struct Whole<32> { using Type = Pack<u64>; };

template <Form FORM, class T, class Layout, class Index>
WB_INLINE Pack<T> load(const T* data, const Layout& layout, Index flat, int count) {
  using Bits = typename Whole<sizeof(Pack<T>)>::Type;
  if (FORM == ALIGNED && count == PACK) return bitCast<Pack<T>>(*reinterpret_cast<const Bits*>(data + layout(flat)));
  Pack<T> pack = {};
#pragma unroll
  for (int k = 0; k < PACK; k++)
    if ((FORM == REPEATED ? 0 : k) < count) pack.at[k] = data[locate<FORM>(layout, flat, k)];
  return pack;
}

template <Form FORM, class T, class Layout, class Index>
WB_INLINE void store(T* data, const Layout& layout, Index flat, int count, const Pack<T>& pack) {
  using Bits = typename Whole<sizeof(Pack<T>)>::Type;
  if (FORM == ALIGNED && count == PACK) {
    *reinterpret_cast<Bits*>(data + layout(flat)) = bitCast<Bits>(pack);
    return;
  }
#pragma unroll
  for (int k = 0; k < PACK; k++)
    if (k < count) data[locate<FORM>(layout, flat, k)] = pack.at[k];
}

template <Form FORM, class Layout, class Index>
WB_INLINE Pack<i32> draw(u64 seed, u64 firstWord, const Layout& layout, Index flat) {
  if constexpr (FORM == ALIGNED) return bitCast<Pack<i32>>(philox(seed, (firstWord + layout(flat)) / 4));
  Pack<i32> pack;
#pragma unroll
  for (int k = 0; k < PACK; k++) pack.at[k] = philoxWord(seed, firstWord + locate<FORM>(layout, flat, k));
  return pack;
}

template <int P> struct Phase {};

// Unless a kernel is RAGGED its packs are whole or absent, which spares it the code for partial ones.
template <bool RAGGED, class Index> WB_INLINE int packCount(Index left) {
  if constexpr (RAGGED) return left >= PACK ? PACK : left > 0 ? int(left) : 0;
  else return left > 0 ? PACK : 0;
}

}  // namespace wb
