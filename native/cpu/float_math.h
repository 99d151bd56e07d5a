// The CPU's math functions. Most come from libm. The common float32 ones are written out, because libmvec falls
// back to scalar code for a whole vector if one input is unusual, as a masked logit or the log of 0 is.
#pragma once
#include <features.h>

#include "types.h"

// glibc has vector forms in libmvec, but math.h declares them only under fast-math.
#ifdef __x86_64__
#define WB_VECTOR __attribute__((const, simd("notinbranch")))
#else
#define WB_VECTOR
#endif
#if __GLIBC_PREREQ(2, 35)
#define WB_RECENT_VECTOR WB_VECTOR
#else
#define WB_RECENT_VECTOR
#endif

#define WB_FROM_LIBM(name, vector) \
  extern "C" vector float name##f(float) noexcept; \
  extern "C" vector double name(double) noexcept; \
  namespace wb::host { using ::name##f; }

WB_FROM_LIBM(sin, WB_VECTOR)
WB_FROM_LIBM(cos, WB_VECTOR)
WB_FROM_LIBM(expm1, WB_RECENT_VECTOR)
WB_FROM_LIBM(tanh, WB_RECENT_VECTOR)
WB_FROM_LIBM(erf, WB_RECENT_VECTOR)
WB_FROM_LIBM(erfc, WB_RECENT_VECTOR)
WB_FROM_LIBM(sqrt, )
WB_FROM_LIBM(floor, )
WB_FROM_LIBM(ceil, )
WB_FROM_LIBM(rint, )
WB_FROM_LIBM(fabs, )
extern "C" WB_VECTOR double exp(double) noexcept;
extern "C" WB_VECTOR double log(double) noexcept;
extern "C" WB_RECENT_VECTOR double log1p(double) noexcept;
extern "C" WB_VECTOR float powf(float, float) noexcept;
extern "C" WB_VECTOR double pow(double, double) noexcept;
extern "C" float fmodf(float, float) noexcept;
extern "C" double fmod(double, double) noexcept;

namespace wb::host {

// Fused in every loop of an instruction set or in none, so that a result never depends on which loop made it.
WB_INLINE f32 multiplyAdd(f32 a, f32 b, f32 c) {
#ifdef __FP_FAST_FMAF
  return __builtin_fmaf(a, b, c);
#else
  return a * b + c;
#endif
}

// The coefficients go from the constant term up.
template <class... Rest> WB_INLINE f32 polynomial(f32 x, f32 first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) return first;
  else return multiplyAdd(polynomial(x, rest...), x, first);
}

// The first part is short enough that its product with any exponent is exact.
constexpr f32 LN2_HIGH = 0x1.62e4p-1f, LN2_LOW = 0x1.7f7d1cp-20f;
// Adding this rounds a small number to a whole one, and leaves it in the low bits as a biased exponent.
constexpr f32 TO_EXPONENT = 0x1.8p23f + 127;

// exp(x) as 2^whole * exp(r) with |r| <= ln(2) / 2. `raise` gives the power of two a normal exponent where the
// result is subnormal or nearly overflows; `undo` is 2^-raise.
WB_INLINE f32 raisedExp(f32 x, f32 raise, f32 undo) {
  const f32 shifted = multiplyAdd(x, 1.44269504f, TO_EXPONENT + raise), whole = shifted - (TO_EXPONENT + raise);
  const f32 r = multiplyAdd(whole, -LN2_LOW, multiplyAdd(whole, -LN2_HIGH, x));
  // A minimax fit, within 0.06 * 2^-24.
  const f32 nearOne = polynomial(r, 1.f, 1.f, 0.49999994f, 0.166665211f, 0.0416682623f, 0.0083686728f, 0.00138209946f);
  return nearOne * undo * bitCast<f32>(bitCast<u32>(shifted) << 23);
}

// Here the raised power of two has all its bits clear, so zero comes without a slow underflow.
constexpr f32 EXP_IS_ZERO = -110.2f;

WB_INLINE f32 decay(f32 x) { return raisedExp(x < EXP_IS_ZERO ? EXP_IS_ZERO : x, 32, 0x1p-32f); }

WB_INLINE f32 expf(f32 x) {
  const f32 clamped = x < EXP_IS_ZERO ? EXP_IS_ZERO : x > 89.f ? 89.f : x;
  return raisedExp(clamped, x < 0 ? 32.f : -32.f, x < 0 ? 0x1p-32f : 0x1p32f);
}

// The exponent, in its place in the bits, that leaves the rest of x between sqrt(1/2) and sqrt(2).
WB_INLINE i32 nearestExponent(f32 x) { return (bitCast<i32>(x) - bitCast<i32>(0.70710678f)) & -(1 << 23); }

// log(2^exponent * (1 + f)), by a minimax fit that is within 0.51 * 2^-24.
WB_INLINE f32 logOfParts(f32 exponent, f32 f) {
  const f32 bend = polynomial(f, -0.499999911f, 0.333339483f, -0.250017822f, 0.199621513f, -0.165701091f, 0.149169251f,
                              -0.143093601f, 0.0873943046f);
  return multiplyAdd(exponent, LN2_HIGH, f + multiplyAdd(bend, f * f, exponent * LN2_LOW));
}

WB_INLINE f32 withLogEdges(f32 x, f32 ordinary) {
  const f32 edge = x == 0 ? lowest<f32>() : x < 0 ? notANumber<f32>() : x;
  return (x > 0) & (x < highest<f32>()) ? ordinary : edge;
}

WB_INLINE f32 logf(f32 x) {
  const bool isSubnormal = x < 0x1p-126f;
  const f32 normal = x * (isSubnormal ? 0x1p23f : 1.f);
  const i32 exponent = nearestExponent(normal);
  const f32 f = bitCast<f32>(bitCast<i32>(normal) - exponent) - 1;
  return withLogEdges(x, logOfParts(f32(exponent >> 23) - (isSubnormal ? 23.f : 0.f), f));
}

WB_INLINE f32 log1pf(f32 x) {
  const i32 exponent = nearestExponent(1 + x);
  // Scaling x and 1 apart keeps the bits that their sum would lose. The 4 keeps the scale's exponent normal.
  const f32 scaledOne = multiplyAdd(bitCast<f32>(bitCast<i32>(4.f) - exponent), 0.25f, -1);
  const f32 f = bitCast<f32>(bitCast<i32>(x) - exponent) + scaledOne;
  const f32 result = withLogEdges(1 + x, logOfParts(f32(exponent >> 23), f));
  return x == 0 ? x : result;
}

}  // namespace wb::host
