// What every loop uses to find its tile's values, in registers or in memory.
#pragma once
#include "step.h"

#define WB_INLINED __attribute__((always_inline))
#define WB_EACH_IN_BLOCK(k) _Pragma("omp simd") for (int k = 0; k < BLOCK; k++)
#define WB_EACH_LANE(lane) _Pragma("omp simd") for (int lane = 0; lane < LANES; lane++)

namespace wb {
namespace {

template <class T> WB_INLINE T* bufferOf(const Step& step, const Frame& frame) {
  return reinterpret_cast<T*>(i64(frame.arguments[step.slot]));
}

template <class T> struct Input {
  const T* const data;
  const i64 mask;
  WB_INLINE Input(const Step& step, const Frame& frame, int which)
      : data(static_cast<const T*>(frame.registers[step.inputs[which]])), mask(step.masks[which]) {}
  WB_INLINE const T* from(i64 at) const { return data + (at & mask); }
};

template <class T> WB_INLINE const T* inputOf(const Step& step, const Frame& frame, int which, i64 at = 0) {
  return Input<T>(step, frame, which).from(at);
}

template <class T> WB_INLINE T* outputOf(const Step& step, Frame& frame) {
  T* output = reinterpret_cast<T*>(frame.arena + step.arenaOffset);
  if (step.home == Home::SLAB) output += frame.firstRow * frame.width;
  // A last block that ran over would write into another thread's tile.
  else if (step.home == Home::RESULT && frame.count % BLOCK == 0)
    output = bufferOf<T>(step, frame) + step.layout.offset + frame.start;
  frame.registers[step.output] = output;
  return output;
}

// Asks for the step's share of a later tile, a little with each block, so that memory works while the step does.
class Fetcher {
 public:
  WB_INLINE Fetcher(const Step& step, const Frame& frame)
      : next(i64(frame.arguments[step.fetch.slot]) + step.fetch.offsetBytes + frame.start * step.fetch.itemBytes),
        lines(step.fetch.lines) {}
  WB_INLINE void advance() {
    if (lines == 0) return;
    fetch(0);
    if (lines > 1) fetch(1);
    if (lines > 2) fetch(2), fetch(3);
    if (lines > 4) fetch(4), fetch(5), fetch(6), fetch(7);
    next += lines * CACHE_LINE;
  }

 private:
  WB_INLINE void fetch(int line) const { __builtin_prefetch(reinterpret_cast<const void*>(next + line * CACHE_LINE)); }
  i64 next;
  const i64 lines;
};

// Calls `visit(place in tile)` for each block.
template <class Visit> WB_INLINE void forEachBlock(const Step& step, const Frame& frame, Visit visit) {
  Fetcher fetcher(step, frame);
  for (i64 at = 0, count = frame.count; at < count; at += BLOCK) fetcher.advance(), visit(at);
}

// These two may write up to LANES - 1 places too many, which spares short runs their remainder loops.
template <class T> WB_INLINE void fill(T* out, T value, i64 count) {
  for (i64 i = 0; i < count; i += LANES) {
    WB_EACH_LANE(lane) out[i + lane] = value;
  }
}

template <class T> WB_INLINE void copyRun(T* out, const T* in, i64 count) {
  for (i64 i = 0; i < count; i += LANES) {
    WB_EACH_LANE(lane) out[i + lane] = in[i + lane];
  }
}

// Writes no place too many. The last lanes overlap those before them, which is quicker than a remainder loop.
template <class T> WB_INLINE void copyExactly(T* out, const T* in, i64 count) {
  if (count < LANES) {
    for (i64 i = 0; i < count; i++) out[i] = in[i];
    return;
  }
  copyRun(out, in, count - LANES);
  copyRun(out + count - LANES, in + count - LANES, LANES);
}

WB_INLINE i64 strideOf(const Layout& layout) { return layout.strides[layout.rank - 1]; }

// Calls `visit(place, index, count)` for each evenly spaced run among `count` elements from `start` on.
template <class Visit> WB_INLINE void forEachRunFrom(const Layout& layout, i64 start, i64 count, Visit visit) {
  const int last = layout.rank - 1;
  if (last == 0) return visit(0, layout.offset + start * layout.strides[0], count);
  const i64 width = layout.dims[last], height = layout.dims[last - 1], pitch = layout.strides[last - 1];
  i64 row = start / width, column = start % width;
  for (i64 done = 0; done < count;) {
    i64 index = layout.offset, rest = row;
    for (int axis = last - 1; axis > 0; rest /= layout.dims[axis--])
      index += rest % layout.dims[axis] * layout.strides[axis];
    index += rest * layout.strides[0];
    const i64 end = last == 1 ? height : row - row % height + height;
    for (; row < end && done < count; row++, index += pitch, column = 0) {
      const i64 run = width - column < count - done ? width - column : count - done;
      visit(done, index + column * layout.strides[last], run);
      done += run;
    }
  }
}

// The same for the whole tile.
template <class Visit> WB_INLINE void forEachRun(const Layout& layout, const Frame& frame, Visit visit) {
  for (i64 line = 0, lines = frame.lines, length = frame.lineLength; line < lines; line++)
    forEachRunFrom(layout, frame.start + line * frame.pitch, length,
                   [&](i64 at, i64 index, i64 count) { visit(line * length + at, index, count); });
}

}  // namespace
}  // namespace wb
