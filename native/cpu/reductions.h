// Loops that run a reducer over tiles, LANES independent lanes at a time.
#pragma once
#include "reducers.h"
#include "tile.h"

namespace wb {
namespace {

constexpr i32 IN_ORDER[LANES] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
constexpr int RUNS_IN_BLOCK = BLOCK / LANES;

// Calls `visit(i)` for each of `count` runs of LANES elements, and fetches as it goes.
template <class Visit> WB_INLINE void forEachLaneRun(i64 count, Fetcher& fetcher, Visit visit) {
  for (i64 i = 0; i < count; i++) {
    if (i % RUNS_IN_BLOCK == 0) fetcher.advance();
    visit(i);
  }
}

// Walks LANES more places along rows of `width`, and gives each lane `row * rowWeight + column * columnWeight`.
__attribute__((noinline)) void placeLanes(i32* places, i32 rowWeight, i32 columnWeight, i64 width, i64& row,
                                          i64& column) {
  if (width == 1) {
    const i32 first = row;
    WB_EACH_LANE(lane) places[lane] = (first + lane) * rowWeight;
    row += LANES;
    return;
  }
  i64 down = row, across = column;
  for (int lane = 0; lane < LANES; lane++) {
    places[lane] = down * rowWeight + across * columnWeight;
    if (++across == width) across = 0, down++;
  }
  row = down, column = across;
}

// What a reducer adds: a tile's values, or the products of two tiles' without their being stored first.
template <class T> struct Values {
  const T* a;
  WB_INLINE Values(const Step& step, const Frame& frame) : a(inputOf<T>(step, frame, 0)) {}
  WB_INLINE T operator[](i64 i) const { return a[i]; }
};

template <class T> struct Products : Values<T> {
  const T* b;
  WB_INLINE Products(const Step& step, const Frame& frame) : Values<T>(step, frame), b(inputOf<T>(step, frame, 2)) {}
  WB_INLINE T operator[](i64 i) const { return this->a[i] * b[i]; }
};

template <class Reducer, class T> struct Reduction {
  static_assert(sizeof(Reducer) <= STATE_BYTES * LANES);
  using Result = decltype(Reducer().finish(0, 0, 0));

  // From this length on, a row has enough elements to repay merging its own lanes.
  static constexpr i64 LONG_ROW = 48;

  static WB_INLINE void startAll(Reducer& reducer) {
    for (int lane = 0; lane < LANES; lane++) reducer.start(lane);
  }

  // Adds `count` elements that lie `pitch` apart to each lane. Lane l begins at position `first + skew[l]`.
  template <class Terms>
  static WB_INLINE void addRuns(Reducer& into, const Terms in, i64 from, i64 count, i64 pitch, i64 first, i64 advance,
                                const i32* skew, f64 setting, Fetcher& fetcher) {
    // A copy can stay in registers.
    Reducer reducer = into;
    forEachLaneRun(count, fetcher, [&](i64 i) WB_INLINED {
      WB_EACH_LANE(lane) reducer.add(lane, in[from + i * pitch + lane], first + i * advance + skew[lane], setting);
    });
    into = reducer;
  }

  // Adds one element to each of the first `count` lanes.
  static WB_INLINE void addPartialRun(Reducer& reducer, const T* data, int count, i64 first, f64 setting) {
    if (count == 0) return;
    WB_EACH_LANE(lane) {
      const T x = data[lane];
      if (lane < count) reducer.add(lane, x, first + lane, setting);
    }
  }

  // Leaves the whole in lane 0.
  template <int GAP = LANES / 2> static WB_INLINE void mergeLanes(Reducer& reducer, f64 setting) {
#pragma omp simd
    for (int lane = 0; lane < GAP; lane++) reducer.merge(lane, reducer, lane + GAP, setting);
    if constexpr (GAP > 1) mergeLanes<GAP / 2>(reducer, setting);
  }

  static WB_INLINE Result reduceLongRow(const T* row, i64 length, f64 setting, Fetcher& fetcher) {
    Reducer reducer;
    startAll(reducer);
    const i64 whole = length / LANES * LANES;
    addRuns(reducer, row, 0, length / LANES, LANES, 0, LANES, IN_ORDER, setting, fetcher);
    addPartialRun(reducer, row + whole, length - whole, whole, setting);
    mergeLanes(reducer, setting);
    return reducer.finish(0, length, setting);
  }

  // For a tile that holds its slabs whole.
  static void whole(const Step& step, Frame& frame) {
    Result* out = outputOf<Result>(step, frame);
    const T* in = inputOf<T>(step, frame, 0);
    const f64 setting = *inputOf<f64>(step, frame, 1);
    const i64 length = frame.rows, width = frame.width, results = frame.groups * width;
    Fetcher fetcher(step, frame);
    if (width == 1 && length >= LONG_ROW) {
      for (i64 row = 0; row < results; row++) out[row] = reduceLongRow(in + row * length, length, setting, fetcher);
      return;
    }
    for (i64 first = 0, slab = 0, column = 0; first < results; first += LANES) {
      i32 tops[LANES];
      placeLanes(tops, length * width, 1, width, slab, column);
      for (i64 lane = results - first; lane < LANES; lane++) tops[lane] = 0;
      const bool adjacent = tops[LANES - 1] - tops[0] == LANES - 1;
      Reducer reducer;
      startAll(reducer);
      forEachLaneRun(length, fetcher, [&](i64 row) WB_INLINED {
        T values[LANES];
        if (adjacent) copyRun(values, in + tops[0] + row * width, LANES);
        else
          for (int lane = 0; lane < LANES; lane++) values[lane] = in[tops[lane] + row * width];
        WB_EACH_LANE(lane) reducer.add(lane, values[lane], row, setting);
      });
      WB_EACH_LANE(lane) out[first + lane] = reducer.finish(lane, length, setting);
    }
  }

  static WB_INLINE Reducer* statesOf(const Step& step, const Frame& frame, i64 part = 0) {
    return reinterpret_cast<Reducer*>(frame.states + part * frame.partBytes + step.setting);
  }

  // Each column has a lane of its own. Those beyond the last column add leftovers, which nothing reads.
  template <class Terms>
  static WB_INLINE void addColumns(Reducer* states, const Terms in, const Frame& frame, f64 setting, Fetcher& fetcher) {
    const i64 width = frame.width, end = frame.firstRow + frame.rows;
    for (i64 row = frame.firstRow, from = 0; row < end; row++, from += width)
      forEachLaneRun((width + LANES - 1) / LANES, fetcher, [&](i64 block) WB_INLINED {
        WB_EACH_LANE(lane) states[block].add(lane, in[from + block * LANES + lane], row, setting);
      });
  }

  // For a slab that passes through many tiles: `fold` of its rows lie side by side as one row of lanes.
  template <class Terms> static void addTerms(const Step& step, Frame& frame) {
    Reducer* states = statesOf(step, frame);
    const Terms in(step, frame);
    const f64 setting = *inputOf<f64>(step, frame, 1);
    Fetcher fetcher(step, frame);
    const i64 width = frame.width, fold = frame.fold, firstRow = frame.firstRow;
    if (fold == 1) return addColumns(states, in, frame, setting, fetcher);
    const i64 lanes = width * fold, runs = frame.rows >> __builtin_ctzll(fold);
    for (i64 first = 0, row = 0, column = 0; first < lanes; first += LANES) {
      i32 skew[LANES];
      if (width > 1) placeLanes(skew, 1, 0, width, row, column);
      addRuns(states[first / LANES], in, first, runs, lanes, firstRow, fold, width > 1 ? skew : IN_ORDER, setting,
              fetcher);
    }
    for (i64 row = runs * fold, lane = 0; row < frame.rows; row++)
      for (i64 column = 0; column < width; column++, lane++)
        states[lane / LANES].add(lane % LANES, in[row * width + column], firstRow + row, setting);
  }

  static void add(const Step& step, Frame& frame) { addTerms<Values<T>>(step, frame); }
  static void addProducts(const Step& step, Frame& frame) { addTerms<Products<T>>(step, frame); }

  static void start(const Step& step, Frame& frame) {
    Reducer* states = statesOf(step, frame);
    for (i64 block = 0, lanes = frame.width * frame.fold; block * LANES < lanes; block++) startAll(states[block]);
  }

  static void finish(const Step& step, Frame& frame) {
    Result* out = outputOf<Result>(step, frame);
    const f64 setting = *inputOf<f64>(step, frame, 0);
    Reducer* states = statesOf(step, frame);
    const i64 width = frame.width, lanes = width * frame.fold, length = frame.length;
    for (i64 part = 1; part < frame.parts; part++) {
      const Reducer* others = statesOf(step, frame, part);
      for (i64 block = 0; block * LANES < lanes; block++) {
        WB_EACH_LANE(lane) states[block].merge(lane, others[block], lane, setting);
      }
    }
    if (width == 1 && lanes == LANES) {
      mergeLanes(*states, setting);
      *out = states->finish(0, length, setting);
      return;
    }
    for (i64 lane = lanes - 1; lane >= width; lane--)
      states[(lane - width) / LANES].merge((lane - width) % LANES, states[lane / LANES], lane % LANES, setting);
    for (i64 block = 0; block * LANES < width; block++) {
      WB_EACH_LANE(lane) out[block * LANES + lane] = states[block].finish(lane, length, setting);
    }
  }
};

}  // namespace
}  // namespace wb
