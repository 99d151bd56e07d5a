// Element types and the conversions between them, for the GPU and the CPU alike.
#pragma once

#ifdef __CUDACC__
#define WB_INLINE __device__ __forceinline__
#else
#define WB_INLINE inline __attribute__((always_inline))
#endif

namespace wb {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i32 = int;
using i64 = long long;
using f32 = float;
using f64 = double;

// The half types are for storage only: all arithmetic on them is float32.
struct f16 { u16 bits; };
struct bf16 { u16 bits; };

template <class A, class B> constexpr bool isSame = false;
template <class A> constexpr bool isSame<A, A> = true;
template <class T> constexpr bool isFloat = isSame<T, f32> || isSame<T, f64>;

template <class To, class From> WB_INLINE To bitCast(From from) {
  static_assert(sizeof(To) == sizeof(From));
#ifdef __CUDACC__
  return __builtin_bit_cast(To, from);
#else
  To to;
  __builtin_memcpy(&to, &from, sizeof to);
  return to;
#endif
}

template <class T> WB_INLINE T highest() {
  if constexpr (isFloat<T>) return T(bitCast<f32>(0x7f800000u));
  else if constexpr (isSame<T, u8>) return 255;
  else return T(~0ull >> (65 - 8 * sizeof(T)));
}

template <class T> WB_INLINE T lowest() {
  if constexpr (isFloat<T>) return -highest<T>();
  else return T(~highest<T>());
}

template <class T> WB_INLINE T notANumber() { return T(bitCast<f32>(0x7fc00000u)); }

// From storage to the type that arithmetic uses.
template <class T> WB_INLINE T widen(T x) { return x; }
WB_INLINE f32 widen(bf16 x) { return bitCast<f32>(u32(x.bits) << 16); }
WB_INLINE f32 widen(f16 x) {
#ifdef __CUDACC__
  f32 wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
  return wide;
#else
  const u32 magnitude = x.bits & 0x7fffu;
  const u32 normal = (magnitude << 13) + (magnitude >= 0x7c00u ? 224u << 23 : 112u << 23);
  const u32 subnormal = bitCast<u32>(f32(i32(magnitude)) * 0x1p-24f);
  return bitCast<f32>((magnitude < 0x400u ? subnormal : normal) | u32(x.bits & 0x8000u) << 16);
#endif
}

// To storage, rounding to nearest even.
template <class Stored, class T> WB_INLINE Stored narrow(T x) { return x; }
template <> WB_INLINE bf16 narrow<bf16, f32>(f32 x) {
#if __CUDA_ARCH__ >= 800
  // The paired conversion runs on a faster unit than the single one.
  u32 pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %1;" : "=r"(pair) : "f"(x));
  return {u16(pair)};
#else
  const u32 bits = bitCast<u32>(x);
  return {u16(x != x ? 0x7fffu : (bits + 0x7fffu + (bits >> 16 & 1)) >> 16)};
#endif
}
template <> WB_INLINE f16 narrow<f16, f32>(f32 x) {
#ifdef __CUDACC__
  f16 half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(x));
  return half;
#else
  const u32 bits = bitCast<u32>(x), magnitude = bits & 0x7fffffffu;
  const u32 normal = (magnitude - (112u << 23) + 0xfffu + (magnitude >> 13 & 1)) >> 13;
  // The last place of 0.5 is a subnormal half's, so the addition does the rounding.
  const u32 subnormal = bitCast<u32>(bitCast<f32>(magnitude) + 0.5f) - bitCast<u32>(0.5f);
  const u32 finite = magnitude < 113u << 23 ? subnormal : normal < 0x7c00u ? normal : 0x7c00u;
  return {u16((x != x ? 0x7fffu : finite) | (bits >> 16 & 0x8000u))};
#endif
}

// C++ leaves a float beyond an integer's range undefined. Saturating makes both devices agree.
template <class To, class From> WB_INLINE To convert(From x) {
  if constexpr (!isFloat<From> || isFloat<To>) return To(x);
  else if constexpr (isSame<To, u8>) return u8(convert<i32>(x));
  else
    return x != x ? To(0) : x >= From(highest<To>()) ? highest<To>()
         : x <= From(lowest<To>()) ? lowest<To>() : To(x);
}

}  // namespace wb
