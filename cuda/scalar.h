// The scalar ops. Generated CUDA calls them by name, and the CPU's loops are built from the lists at the end.
#pragma once
#include "types.h"

#ifdef __CUDACC__
#define WB_FLOAT32_FORM(name) ::name##f
#else
#include "../native/cpu/float_math.h"
#define WB_FLOAT32_FORM(name) host::name##f
#endif

#define WB_LIBM(op, name) \
  namespace wb::scalar { \
  WB_INLINE f32 op(f32 x) { return WB_FLOAT32_FORM(name)(x); } \
  WB_INLINE f64 op(f64 x) { return ::name(x); } \
  }

WB_LIBM(exp, exp)
WB_LIBM(log, log)
WB_LIBM(sin, sin)
WB_LIBM(cos, cos)
WB_LIBM(expm1, expm1)
WB_LIBM(log1p, log1p)
WB_LIBM(tanh, tanh)
WB_LIBM(erf, erf)
WB_LIBM(erfc, erfc)
WB_LIBM(sqrt, sqrt)
WB_LIBM(floor, floor)
WB_LIBM(ceil, ceil)
WB_LIBM(round, rint)
WB_LIBM(abs, fabs)

namespace wb::scalar {

template <class T> WB_INLINE T copy(T x) { return x; }
template <class T> WB_INLINE T neg(T x) { return -x; }
template <class T> WB_INLINE T abs(T x) { return x < T(0) ? T(-x) : x; }
template <class T> WB_INLINE T sign(T x) { return T(x > T(0)) - T(x < T(0)); }
template <class T> WB_INLINE T relu(T x) { return x < T(0) ? T(0) : x; }
template <class T> WB_INLINE T sigmoid(T x) { return T(1) / (T(1) + exp(-x)); }
WB_INLINE f32 roundToFloat16(f32 x) { return widen(narrow<f16>(x)); }
WB_INLINE f32 roundToBfloat16(f32 x) { return widen(narrow<bf16>(x)); }

// exp for x <= 0, as losses and softmax need it. Its relative error is under (2 + |x|) * 2^-23, which is the
// order of the error that rounding x itself brings. On a GPU a result below 2^-126 is 0.
WB_INLINE f64 decay(f64 x) { return exp(x); }
WB_INLINE f32 decay(f32 x) {
#ifdef __CUDACC__
  f32 power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x * 1.44269504f));
  return power;
#else
  return host::decay(x);
#endif
}

// cos for |x| <= pi. On a GPU that spares the code for large arguments, and is within 2^-22 of the result.
template <class T> WB_INLINE T cosOfAngle(T x) {
#ifdef __CUDACC__
  if constexpr (isSame<T, f32>) {
    // Taylor's series for sin(pi / 2 - |x|), with pi / 2 in two parts.
    const f32 t = (1.57079637f - abs(x)) - 4.37113883e-8f, minusSquare = -t * t;
    f32 series = 1.f / 6227020800;
    const f32 coefficients[] = {1.f / 39916800, 1.f / 362880, 1.f / 5040, 1.f / 120, 1.f / 6};
    for (const f32 coefficient : coefficients) series = fmaf(series, minusSquare, coefficient);
    return fmaf(series * minusSquare, t, t);
  }
#endif
  return cos(x);
}

template <class T> WB_INLINE T add(T a, T b) { return a + b; }
template <class T> WB_INLINE T sub(T a, T b) { return a - b; }
template <class T> WB_INLINE T mul(T a, T b) { return a * b; }
template <class T> WB_INLINE T div(T a, T b) { return a / b; }

// a / total for a softmax's total, which is at least 1, or NaN. On a GPU it is within 2^-22 of the quotient, and spares
// the code for unusual divisors, which is a tenth of a loss's compile time.
template <class T> WB_INLINE T perTotal(T a, T total) {
#ifdef __CUDACC__
  if constexpr (isSame<T, f32>) {
    f32 rough;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(rough) : "f"(total));
    return a * fmaf(fmaf(-total, rough, 1), rough, rough);
  }
#endif
  return a / total;
}

template <class T> WB_INLINE T maximum(T a, T b) { return (a > b) | (a != a) ? a : b; }
template <class T> WB_INLINE T minimum(T a, T b) { return (a < b) | (a != a) ? a : b; }

WB_INLINE f32 truncatedMod(f32 a, f32 b) { return ::fmodf(a, b); }
WB_INLINE f64 truncatedMod(f64 a, f64 b) { return ::fmod(a, b); }
// Dividing by 0, or the lowest integer by -1, traps on x86.
template <class T> WB_INLINE T truncatedMod(T a, T b) { return b == 0 || i64(b) == -1 ? T(0) : T(a % b); }
template <class T> WB_INLINE T mod(T a, T b) {
  const T rest = truncatedMod(a, b);
  return rest != T(0) && (rest < T(0)) != (b < T(0)) ? T(rest + b) : rest;
}

WB_INLINE f32 pow(f32 base, f32 exponent) { return ::powf(base, exponent); }
WB_INLINE f64 pow(f64 base, f64 exponent) { return ::pow(base, exponent); }
template <class T> WB_INLINE T pow(T base, T exponent) {
  if (i64(exponent) < 0) return base == 1 || i64(base) == -1 ? (exponent & 1 ? base : T(1)) : T(0);
  u64 power = 1;
  for (u64 square = base; exponent; exponent >>= 1, square *= square)
    if (exponent & 1) power *= square;
  return T(power);
}

// Only for a >= 0 and b > 0: it splits flat positions into coordinates.
template <class T> WB_INLINE T quotient(T a, T b) { return i64(b) > 0 ? T(a / b) : T(0); }

template <class T> WB_INLINE u8 eq(T a, T b) { return a == b; }
template <class T> WB_INLINE u8 ne(T a, T b) { return a != b; }
template <class T> WB_INLINE u8 lt(T a, T b) { return a < b; }
template <class T> WB_INLINE u8 le(T a, T b) { return a <= b; }
template <class T> WB_INLINE T where(u8 condition, T a, T b) { return condition ? a : b; }

template <int BYTES> struct SignedOf { using Type = i32; };
template <> struct SignedOf<8> { using Type = i64; };

// An integer whose unsigned order is the order of x, with NaN last and the two zeros equal.
template <class T> WB_INLINE auto sortKey(T x) {
  using Key = typename SignedOf<sizeof(T)>::Type;
  const Key top = lowest<Key>();
  if constexpr (isFloat<T>) {
    const Key bits = bitCast<Key>(x + T(0));
    return x != x ? Key(-1) : bits < 0 ? ~bits : bits ^ top;
  } else {
    return Key(x) ^ top;
  }
}

// The top `count` bits of a random word, as a whole number.
WB_INLINE i32 topBits(i32 word, i32 count) { return i32(u32(word) >> ((32 - count) & 31)); }

}  // namespace wb::scalar

#define WB_FLOAT_UNARY(X) \
  X(exp) X(log) X(sin) X(cos) X(expm1) X(log1p) X(tanh) X(erf) X(erfc) \
  X(sqrt) X(floor) X(ceil) X(round) X(sigmoid) X(decay) X(cosOfAngle)
#define WB_ANY_UNARY(X) X(copy) X(neg) X(abs) X(sign) X(relu) X(sortKey)
#define WB_FLOAT_BINARY(X) X(div) X(perTotal)
#define WB_INTEGER_BINARY(X) X(quotient)
#define WB_ANY_BINARY(X) X(add) X(sub) X(mul) X(mod) X(pow) X(maximum) X(minimum) X(eq) X(ne) X(lt) X(le)
