// Loops that compute each element of a tile from the same element of others.
#pragma once
#include "scalar.h"
#include "tile.h"
#include "vectors.h"

namespace wb {
namespace {

template <class Op, class T> void unary(const Step& step, Frame& frame) {
  auto* out = outputOf<decltype(Op::of(T()))>(step, frame);
  const Input<T> input(step, frame, 0);
  forEachBlock(step, frame, [&](i64 at) {
    const T* x = input.from(at);
    WB_EACH_IN_BLOCK(k) out[at + k] = Op::of(x[k]);
  });
}

template <class Op, class T> void binary(const Step& step, Frame& frame) {
  auto* out = outputOf<decltype(Op::of(T(), T()))>(step, frame);
  const Input<T> left(step, frame, 0), right(step, frame, 1);
  forEachBlock(step, frame, [&](i64 at) {
    const T *a = left.from(at), *b = right.from(at);
    WB_EACH_IN_BLOCK(k) out[at + k] = Op::of(a[k], b[k]);
  });
}

template <class T> void where(const Step& step, Frame& frame) {
  T* out = outputOf<T>(step, frame);
  const Input<u8> mask(step, frame, 0);
  const Input<T> ifTrue(step, frame, 1), ifFalse(step, frame, 2);
  forEachBlock(step, frame, [&](i64 at) {
    const u8* condition = mask.from(at);
    const T *yes = ifTrue.from(at), *no = ifFalse.from(at);
    WB_EACH_IN_BLOCK(k) out[at + k] = scalar::where(condition[k], yes[k], no[k]);
  });
}

// `where` with its comparison. Packing a mask into bytes and unpacking it costs more than both.
template <class Compare, class T> void choose(const Step& step, Frame& frame) {
  using Bits = typename scalar::SignedOf<sizeof(T)>::Type;
  Bits* out = outputOf<Bits>(step, frame);
  const Input<T> left(step, frame, 0), right(step, frame, 1);
  const Input<Bits> ifTrue(step, frame, 2), ifFalse(step, frame, 3);
  forEachBlock(step, frame, [&](i64 at) {
    const T *a = left.from(at), *b = right.from(at);
    const Bits *yes = ifTrue.from(at), *no = ifFalse.from(at);
    WB_EACH_IN_BLOCK(k) out[at + k] = scalar::where(Compare::of(a[k], b[k]), yes[k], no[k]);
  });
}

template <class Half> void widenHalves(const Step& step, Frame& frame) {
  f32* out = outputOf<f32>(step, frame);
  const Input<Half> input(step, frame, 0);
  forEachBlock(step, frame, [&](i64 at) { widenBlock(out + at, input.from(at)); });
}

template <class Half> void narrowToHalves(const Step& step, Frame& frame) {
  Half* out = outputOf<Half>(step, frame);
  const Input<f32> input(step, frame, 0);
  forEachBlock(step, frame, [&](i64 at) { narrowBlock(out + at, input.from(at)); });
}

template <class T> void check(const Step& step, Frame& frame) {
  T* out = outputOf<T>(step, frame);
  forEachBlock(step, frame, [&](i64 at) {
    const T* values = inputOf<T>(step, frame, 0, at);
    const u8* passed = inputOf<u8>(step, frame, 1, at);
    copyRun(out + at, values, BLOCK);
    u8 allPassed = 1;
    for (int k = 0; k < BLOCK; k++) allPassed &= passed[k];
    for (int k = 0; !allPassed && k < BLOCK && at + k < frame.count; k++) {
      if (passed[k]) continue;
      report(frame.fault, *inputOf<f64>(step, frame, 3), f64(inputOf<i64>(step, frame, 2, at)[k]), f64(values[k]));
      out[at + k] = 0;
    }
  });
}

// The check that indices get, low <= value < end, with no masks. The layout gives the position of one that fails.
template <class T> void checkRange(const Step& step, Frame& frame) {
  T* out = outputOf<T>(step, frame);
  const Input<T> input(step, frame, 0);
  const T low = *inputOf<T>(step, frame, 1), end = *inputOf<T>(step, frame, 2);
  T allPassed = -1;
  forEachBlock(step, frame, [&](i64 at) {
    const T* values = input.from(at);
    for (int k = 0; k < BLOCK; k++) allPassed &= -T(low <= values[k]) & -T(values[k] < end);
    copyRun(out + at, values, BLOCK);
  });
  if (allPassed) return;
  forEachRun(step.layout, frame, [&](i64 at, i64 position, i64 count) {
    for (T* value = out + at; value < out + at + count; value++, position += strideOf(step.layout)) {
      if (low <= *value && *value < end) continue;
      report(frame.fault, *inputOf<f64>(step, frame, 3), f64(position), f64(*value));
      *value = 0;
    }
  });
}

}  // namespace
}  // namespace wb
