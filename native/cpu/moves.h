// Loops that bring values into a tile or out of it.
#pragma once
#include "philox.h"
#include "step.h"

namespace wb {
namespace {

template <class T> WB_INLINE T* outputOf(const Step& step, Frame& frame) {
  T* output = reinterpret_cast<T*>(frame.arena + step.arenaOffset);
  frame.registers[step.output] = output;
  return output;
}

template <class T> WB_INLINE const T* inputOf(const Step& step, const Frame& frame, int which, i64 at = 0) {
  return static_cast<const T*>(frame.registers[step.inputs[which]]) + (at & step.masks[which]);
}

template <class T> WB_INLINE T* bufferOf(const Step& step, const Frame& frame) {
  return reinterpret_cast<T*>(u64(frame.arguments[step.slot]));
}

// May write up to LANES - 1 places too many, which spares short runs their remainder loops.
template <class T> WB_INLINE void fill(T* out, T value, i64 count) {
  for (i64 i = 0; i < count; i += LANES) {
#pragma omp simd
    for (int lane = 0; lane < LANES; lane++) out[i + lane] = value;
  }
}

// Calls `visit(place in tile, index, count)` for each evenly spaced run of the tile's elements.
template <class Visit> WB_INLINE void forEachRun(const Layout& layout, const Frame& frame, Visit visit) {
  const int last = layout.rank - 1;
  if (last == 0) return visit(0, layout.offset + frame.start * layout.strides[0], frame.count);
  i64 digits[MAX_RANK], index = layout.offset, rest = frame.start;
  for (int axis = last; axis >= 0; rest /= layout.dims[axis--]) {
    digits[axis] = rest % layout.dims[axis];
    index += digits[axis] * layout.strides[axis];
  }
  for (i64 done = 0; done < frame.count;) {
    const i64 room = layout.dims[last] - digits[last], run = room < frame.count - done ? room : frame.count - done;
    visit(done, index, run);
    done += run;
    index -= digits[last] * layout.strides[last];
    digits[last] = 0;
    for (int axis = last - 1; axis >= 0; axis--) {
      index += layout.strides[axis];
      if (++digits[axis] < layout.dims[axis]) break;
      index -= digits[axis] * layout.strides[axis];
      digits[axis] = 0;
    }
  }
}

WB_INLINE i64 stepOf(const Layout& layout) { return layout.strides[layout.rank - 1]; }

template <class T> void constant(const Step& step, Frame& frame) {
  fill(outputOf<T>(step, frame), convert<T>(frame.arguments[step.slot]), BLOCK);
}

template <class Stored> void load(const Step& step, Frame& frame) {
  using T = decltype(widen(Stored()));
  const Stored* data = bufferOf<Stored>(step, frame);
  const i64 stride = stepOf(step.layout);
  if (isSame<T, Stored> && step.layout.rank == 1 && stride == 1) {
    frame.registers[step.output] = data + step.layout.offset + frame.start;
    return;
  }
  T* out = outputOf<T>(step, frame);
  forEachRun(step.layout, frame, [&](i64 at, i64 index, i64 count) {
    if (stride == 0) return fill(out + at, widen(data[index]), count);
    if (stride != 1) {
      for (i64 i = 0; i < count; i++) out[at + i] = widen(data[index + i * stride]);
      return;
    }
    for (i64 i = 0; i < count; i += LANES) {
#pragma omp simd
      for (int lane = 0; lane < LANES; lane++) out[at + i + lane] = widen(data[index + i + lane]);
    }
  });
}

template <class Stored> void store(const Step& step, Frame& frame) {
  using T = decltype(widen(Stored()));
  Stored* data = bufferOf<Stored>(step, frame);
  const T* in = inputOf<T>(step, frame, 0);
  const i64 stride = stepOf(step.layout);
  forEachRun(step.layout, frame, [&](i64 at, i64 index, i64 count) {
    if (stride == 1) {
#pragma omp simd
      for (i64 i = 0; i < count; i++) data[index + i] = narrow<Stored>(in[at + i]);
    } else {
      for (i64 i = 0; i < count; i++) data[index + i * stride] = narrow<Stored>(in[at + i]);
    }
  });
}

template <class T> void iota(const Step& step, Frame& frame) {
  T* out = outputOf<T>(step, frame);
  const T stride = T(stepOf(step.layout));
  forEachRun(step.layout, frame, [&](i64 at, i64 index, i64 count) {
    for (i64 i = 0; i < count; i += LANES) {
      const T first = T(index) + T(i) * stride;
#pragma omp simd
      for (int lane = 0; lane < LANES; lane++) out[at + i + lane] = first + lane * stride;
    }
  });
}

void random(const Step& step, Frame& frame) {
  i32* out = outputOf<i32>(step, frame);
  const u64 seed = u64(*inputOf<f64>(step, frame, 0)), firstWord = u64(*inputOf<f64>(step, frame, 1));
  const i64 stride = stepOf(step.layout);
  forEachRun(step.layout, frame, [&](i64 at, i64 index, i64 count) {
    const u64 word = firstWord + index;
    i64 i = 0;
    for (; i < count && (stride != 1 || (word + i) % 4 != 0); i++) out[at + i] = philoxWord(seed, word + i * stride);
    for (; i < count; i += BLOCK) {
      const u64 firstBlock = (word + i) / 4;
      i32* __restrict words = out + at + i;
      for (int lane = 0; lane < BLOCK / 4; lane++) {
        const PhiloxBlock block = philox(seed, firstBlock + lane);
        words[4 * lane] = block.words[0], words[4 * lane + 1] = block.words[1];
        words[4 * lane + 2] = block.words[2], words[4 * lane + 3] = block.words[3];
      }
    }
  });
}

// Repeats each of the tile's row values along the reduced axis.
template <class T> void spread(const Step& step, Frame& frame) {
  T* out = outputOf<T>(step, frame);
  const T* in = inputOf<T>(step, frame, 0);
  for (i64 group = 0; group < frame.groups; group++, in += frame.width) {
    if (frame.width == 1) {
      fill(out + group * frame.rows, *in, frame.rows);
      continue;
    }
    for (i64 row = 0; row < frame.rows; row++, out += frame.width)
      for (i64 i = 0; i < frame.width; i += LANES) __builtin_memcpy(out + i, in + i, LANES * sizeof(T));
  }
}

template <class T> void repeat(const Step& step, Frame& frame) {
  fill(outputOf<T>(step, frame), *inputOf<T>(step, frame, 0), BLOCK);
}

template <class Stored, class Index> void gather(const Step& step, Frame& frame) {
  auto* out = outputOf<decltype(widen(Stored()))>(step, frame);
  const Stored* data = bufferOf<Stored>(step, frame);
  const i64 *bases = inputOf<i64>(step, frame, 0), stride = step.setting;
  const Index* indices = inputOf<Index>(step, frame, 1);
  const i64 baseMask = step.masks[0], indexMask = step.masks[1], count = frame.count;
  for (i64 i = 0; i < count; i++) out[i] = widen(data[bases[i & baseMask] + indices[i & indexMask] * stride]);
}

template <class T> void check(const Step& step, Frame& frame) {
  T* out = outputOf<T>(step, frame);
  for (i64 i = 0; i < frame.count; i += BLOCK) {
    const T* values = inputOf<T>(step, frame, 0, i);
    const u8* passed = inputOf<u8>(step, frame, 1, i);
    __builtin_memcpy(out + i, values, BLOCK * sizeof(T));
    u8 allPassed = 1;
    for (int k = 0; k < BLOCK; k++) allPassed &= passed[k];
    for (int k = 0; !allPassed && k < BLOCK && i + k < frame.count; k++) {
      if (passed[k]) continue;
      report(frame.fault, *inputOf<f64>(step, frame, 3), f64(inputOf<i64>(step, frame, 2, i)[k]), f64(values[k]));
      out[i + k] = 0;
    }
  }
}

}  // namespace
}  // namespace wb
