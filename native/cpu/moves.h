// Loops that bring values into a tile or out of it. Those that only move bits are built once for each size.
#pragma once
#include "tile.h"
#include "vectors.h"

namespace wb {
namespace {

template <class T> void constant(const Step& step, Frame& frame) {
  fill(outputOf<T>(step, frame), convert<T>(frame.arguments[step.slot]), BLOCK);
}

// A run that covers the tile is read where it lies.
template <class T> WB_INLINE void loadRun(const Step& step, Frame& frame, T* out, const T* run, i64 count) {
  if (count == frame.count) frame.registers[step.output] = run;
  else copyRun(out, run, count);
}

template <class T> void loadInOrder(const Step& step, Frame& frame) {
  frame.registers[step.output] = bufferOf<T>(step, frame) + step.layout.offset + frame.start;
}

template <class T> void load(const Step& step, Frame& frame) {
  const T* data = bufferOf<T>(step, frame);
  const i64 stride = strideOf(step.layout);
  T* out = outputOf<T>(step, frame);
  const auto eachRun = [&](auto visit) { forEachRun(step.layout, frame, visit); };
  if (stride == 1) eachRun([&](i64 at, i64 index, i64 count) { loadRun(step, frame, out + at, data + index, count); });
  else if (stride == 0) eachRun([&](i64 at, i64 index, i64 count) { fill(out + at, data[index], count); });
  else
    eachRun([&](i64 at, i64 index, i64 count) {
      if (stride == -1)
        for (i64 i = 0; i < count; i++) out[at + i] = data[index - i];
      else
        for (i64 i = 0; i < count; i++) out[at + i] = data[index + i * stride];
    });
}

// For a tensor in which the tile's lines, not its neighbours in a line, lie side by side.
template <class T> void loadTransposed(const Step& step, Frame& frame) {
  const T* data = bufferOf<T>(step, frame);
  T* out = outputOf<T>(step, frame);
  const i64 stride = strideOf(step.layout), lines = frame.lines, length = frame.lineLength;
  forEachRunFrom(step.layout, frame.start, length, [&](i64 at, i64 index, i64 count) {
    for (const i64 end = at + count; at < end; at++, index += stride) {
      __builtin_prefetch(data + index + 2 * lines);
#pragma GCC unroll 8
      for (i64 line = 0; line < lines; line++) out[line * length + at] = data[index + line];
    }
  });
}

template <class T, bool PAST_CACHE> void storeRuns(const Step& step, Frame& frame) {
  T* data = bufferOf<T>(step, frame);
  const T* in = inputOf<T>(step, frame, 0);
  const i64 stride = strideOf(step.layout);
  forEachRun(step.layout, frame, [&](i64 at, i64 index, i64 count) {
    if (stride != 1) {
      for (i64 i = 0; i < count; i++) data[index + i * stride] = in[at + i];
    } else if (PAST_CACHE) {
      copyPastCache(reinterpret_cast<char*>(data + index), reinterpret_cast<const char*>(in + at), count * sizeof(T));
    } else if (data + index != in + at) {
      copyExactly(data + index, in + at, count);
    }
  });
}
template <class T> constexpr Loop store = storeRuns<T, false>;
template <class T> constexpr Loop storePastCache = storeRuns<T, true>;

template <class T> void iota(const Step& step, Frame& frame) {
  T* out = outputOf<T>(step, frame);
  const T stride = T(strideOf(step.layout));
  T ramp[LANES];
  for (int lane = 0; lane < LANES; lane++) ramp[lane] = lane * stride;
  forEachRun(step.layout, frame, [&](i64 at, i64 index, i64 count) {
    for (i64 i = 0; i < count; i += LANES) {
      const T first = T(index) + T(i) * stride;
      WB_EACH_LANE(lane) out[at + i + lane] = first + ramp[lane];
    }
  });
}

// Runs a loop once over the first `setting` elements, for values that come round again in every tile.
template <Loop LOOP> void tabulate(const Step& step, Frame& frame) {
  Frame stretch = frame;
  stretch.count = stretch.lineLength = step.setting;
  LOOP(step, stretch);
}

// Finds the tile in such a table, whose period is `setting`.
template <class T> void lookUp(const Step& step, Frame& frame) {
  frame.registers[step.output] = inputOf<T>(step, frame, 0) + frame.start % step.setting;
}

// Repeats each of the tile's row values along the reduced axis.
template <class T> void spread(const Step& step, Frame& frame) {
  T* out = outputOf<T>(step, frame);
  const T* in = inputOf<T>(step, frame, 0);
  const i64 groups = frame.groups, rows = frame.rows, width = frame.width;
  if (rows == 1) frame.registers[step.output] = in;
  else if (width == 1)
    for (i64 group = 0; group < groups; group++) fill(out + group * rows, in[group], rows);
  else
    for (i64 group = 0; group < groups; group++, in += width)
      for (i64 row = 0; row < rows; row++, out += width) copyRun(out, in, width);
}

template <class T> void repeat(const Step& step, Frame& frame) {
  fill(outputOf<T>(step, frame), *inputOf<T>(step, frame, 0), BLOCK);
}

// Finds this tile's part of a value that an earlier pass kept for the whole slab.
template <class T> void recall(const Step& step, Frame& frame) { outputOf<T>(step, frame); }

template <class T, class Index> void gather(const Step& step, Frame& frame) {
  T* out = outputOf<T>(step, frame);
  const T* data = bufferOf<T>(step, frame);
  const i64 stride = step.setting, count = frame.count;
  forEachBlock(step, frame, [&](i64 at) {
    const i64* bases = inputOf<i64>(step, frame, 0, at);
    const Index* indices = inputOf<Index>(step, frame, 1, at);
    // Beyond the tile's end the indices are leftovers, so this loop cannot run over.
    const i64 end = count - at < BLOCK ? count - at : BLOCK;
#pragma GCC unroll 4
    for (i64 k = 0; k < end; k++) out[at + k] = data[bases[k] + indices[k] * stride];
  });
}

// These two gather whole rows, for which one index serves a run. Only the first place of each run is loaded.
template <class T> void loadHeads(const Step& step, Frame& frame) {
  T* out = outputOf<T>(step, frame);
  const T* data = bufferOf<T>(step, frame);
  forEachRun(step.layout, frame, [&](i64 at, i64 index, i64) { out[at] = data[index]; });
}

template <class T, class Index> void gatherRuns(const Step& step, Frame& frame) {
  T* out = outputOf<T>(step, frame);
  const T* data = bufferOf<T>(step, frame);
  const Index* heads = inputOf<Index>(step, frame, 0);
  forEachRun(step.layout, frame, [&](i64 at, i64 base, i64 count) {
    loadRun(step, frame, out + at, data + base + heads[at] * step.setting, count);
  });
}

}  // namespace
}  // namespace wb
