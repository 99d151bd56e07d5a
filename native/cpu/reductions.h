// Loops that run a reducer over tiles, LANES independent lanes at a time.
#pragma once
#include "moves.h"
#include "reducers.h"

namespace wb {
namespace {

template <class Reducer, class T> struct Reduction {
  static_assert(sizeof(Reducer) <= STATE_BYTES * LANES);
  using Result = decltype(Reducer().finish(0, 0, 0));

  // From this length on, a row has enough elements to repay merging its own lanes.
  static constexpr i64 LONG_ROW = 48;

  static WB_INLINE void startAll(Reducer& reducer) {
    for (int lane = 0; lane < LANES; lane++) reducer.start(lane);
  }

  // Adds `count` elements that lie `pitch` apart to each lane. Lane l begins at position `first + skew[l]`.
  static WB_INLINE void addRuns(Reducer& into, const T* data, i64 count, i64 pitch, i64 first, i64 advance,
                                const i32* skew, f64 setting) {
    Reducer reducer = into;
    for (i64 i = 0; i < count; i++) {
#pragma omp simd
      for (int lane = 0; lane < LANES; lane++)
        reducer.add(lane, data[i * pitch + lane], first + i * advance + skew[lane], setting);
    }
    into = reducer;
  }

  static WB_INLINE Result reduceLongRow(const T* row, i64 length, f64 setting) {
    static constexpr i32 skew[LANES] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    Reducer reducer;
    startAll(reducer);
    const i64 whole = length / LANES * LANES;
    addRuns(reducer, row, length / LANES, LANES, 0, LANES, skew, setting);
    for (i64 i = whole; i < length; i++) reducer.add(i - whole, row[i], i, setting);
    for (int gap = LANES / 2; gap > 0; gap /= 2)
      for (int lane = 0; lane < gap; lane++) reducer.merge(lane, reducer, lane + gap, setting);
    return reducer.finish(0, length, setting);
  }

  // For a tile that holds its slabs whole.
  static void whole(const Step& step, Frame& frame) {
    Result* out = outputOf<Result>(step, frame);
    const T* in = inputOf<T>(step, frame, 0);
    const f64 setting = *inputOf<f64>(step, frame, 1);
    const i64 length = frame.rows, width = frame.width, results = frame.groups * width;
    if (width == 1 && length >= LONG_ROW) {
      for (i64 row = 0; row < results; row++) out[row] = reduceLongRow(in + row * length, length, setting);
      return;
    }
    for (i64 first = 0, slab = 0, column = 0; first < results; first += LANES) {
      i32 tops[LANES];
      for (int lane = 0; lane < LANES; lane++) {
        tops[lane] = first + lane < results ? i32(slab + column) : 0;
        if (++column == width) column = 0, slab += length * width;
      }
      const bool adjacent = tops[LANES - 1] - tops[0] == LANES - 1;
      Reducer reducer;
      startAll(reducer);
      for (i64 row = 0; row < length; row++) {
        T values[LANES];
        if (adjacent) __builtin_memcpy(values, in + tops[0] + row * width, sizeof values);
        else
          for (int lane = 0; lane < LANES; lane++) values[lane] = in[tops[lane] + row * width];
#pragma omp simd
        for (int lane = 0; lane < LANES; lane++) reducer.add(lane, values[lane], row, setting);
      }
#pragma omp simd
      for (int lane = 0; lane < LANES; lane++) out[first + lane] = reducer.finish(lane, length, setting);
    }
  }

  static WB_INLINE Reducer* statesOf(const Step& step, const Frame& frame, i64 part = 0) {
    return reinterpret_cast<Reducer*>(frame.states + part * frame.partBytes + step.setting);
  }

  // For a slab that passes through many tiles: `fold` of its rows lie side by side as one row of lanes.
  static void add(const Step& step, Frame& frame) {
    Reducer* states = statesOf(step, frame);
    const T* in = inputOf<T>(step, frame, 0);
    const f64 setting = *inputOf<f64>(step, frame, 1);
    const i64 width = frame.width, fold = frame.fold, lanes = width * fold, runs = frame.rows / fold;
    const i64 inBlocks = lanes / LANES * LANES;
    for (i64 first = 0, row = 0, column = 0; first < inBlocks; first += LANES) {
      i32 skew[LANES] = {};
      for (int lane = 0; fold > 1 && lane < LANES; lane++) {
        skew[lane] = row;
        if (++column == width) column = 0, row++;
      }
      addRuns(states[first / LANES], in + first, runs, lanes, frame.firstRow, fold, skew, setting);
    }
    for (i64 run = 0; run <= runs; run++) {
      const i64 end = run < runs ? lanes : frame.count - runs * lanes;
      for (i64 lane = run < runs ? inBlocks : 0; lane < end; lane++)
        states[lane / LANES].add(lane % LANES, in[run * lanes + lane], frame.firstRow + run * fold + lane / width, setting);
    }
  }

  static void start(const Step& step, Frame& frame) {
    for (i64 first = 0; first < frame.width * frame.fold; first += LANES) startAll(statesOf(step, frame)[first / LANES]);
  }

  static void finish(const Step& step, Frame& frame) {
    Result* out = outputOf<Result>(step, frame);
    const f64 setting = *inputOf<f64>(step, frame, 0);
    Reducer* states = statesOf(step, frame);
    const i64 width = frame.width, lanes = width * frame.fold;
    for (i64 part = 1; part < frame.parts; part++)
      for (i64 lane = 0; lane < lanes; lane++)
        states[lane / LANES].merge(lane % LANES, statesOf(step, frame, part)[lane / LANES], lane % LANES, setting);
    for (i64 lane = lanes - 1; lane >= width; lane--)
      states[(lane - width) / LANES].merge((lane - width) % LANES, states[lane / LANES], lane % LANES, setting);
    for (i64 first = 0; first < width; first += LANES) {
      const int count = width - first < LANES ? width - first : LANES;
      for (int lane = 0; lane < count; lane++) out[first + lane] = states[first / LANES].finish(lane, frame.length, setting);
    }
  }
};

}  // namespace
}  // namespace wb
