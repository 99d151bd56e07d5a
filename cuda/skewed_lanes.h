// A reduction over the whole of a transposed matrix whose rows are too long to stage.
//
// It must give the bits that rows.h gives for a row that is cut, where each lane of each segment adds its own packs.
// Here the block's x axis holds the matrix's rows and keeps to the same columns, so loads are coalesced. A thread stands
// for whichever lane has those columns in its row. It idles until a segment begins, and follows the last one that it
// began on into the next row. A second launch merges the lanes' states.
#pragma once
#include "rows.h"

namespace wb {

// Threads along x start `apart` elements apart, a whole number of rows. The grid's y axis cuts that into stretches.
struct SkewedShape {
  RowShape rows;
  i64 apart, stretch;
  Divisor segment;
};

// They follow the segments' own states.
template <class States> WB_INLINE States* statesOfLanes(const SkewedShape& shape) {
  return static_cast<States*>(shape.rows.scratch.states) + shape.rows.parts.value;
}

template <class Form, class Program> WB_INLINE void addSkewedLanes(const Program& program, const SkewedShape& shape) {
  using Index = typename Program::Index;
  constexpr int STEP = Form::lanes * PACK;
  const Index length = shape.rows.length, segment = shape.segment.value;
  // There are blockDim.x blocks to each group of rows.
  const i64 top = i64(blockIdx.x / blockDim.x * blockDim.x + threadIdx.x) * shape.apart;
  if (top >= length) return;
  const Index from = top + blockIdx.y * shape.stretch, to = min(from + shape.stretch, top + shape.apart);
  Index part = shape.segment.divide(from + segment - 1);
  const Index begin = part * segment, end = shape.segment.divide(min(to, length) + segment - 1) * segment;
  const Index start = ((from + PACK - 1) & -PACK) + (blockIdx.x % blockDim.x * blockDim.y + threadIdx.y) * PACK;
  auto* ofLane = statesOfLanes<typename Program::States0>(shape) + start % STEP / PACK;
  typename Program::Shared shared;
  program.begin(shared, 0);
  auto states = program.start(Phase<0>());
  const Index last = min(end, length & -PACK);
#pragma unroll 1
  for (Index first = start; begin < end && first < end; first += Form::packs * STEP) {
    typename Program::Inputs inputs[Form::packs];
    Place<Index> places[Form::packs];
#pragma unroll
    for (int i = 0; i < Form::packs; i++) {
      const Index along = first + i * STEP;
      places[i] = {along, along, along >= begin && along < last ? PACK : 0};
      inputs[i] = program.load(places[i]);
    }
#pragma unroll
    for (int i = 0; i < Form::packs; i++) {
      if (places[i].count > 0) program.store(Phase<0>(), places[i], runPack<0>(program, shared, inputs[i], places[i], states));
      if (places[i].along == last && last < min(end, length)) {
        const Place<Index> rest = {last, last, int(length - last)};
        inputs[i] = program.load(rest);
        program.store(Phase<0>(), rest, runPack<0>(program, shared, inputs[i], rest, states));
      }
      if (places[i].along >= end || places[i].along + STEP < (part + 1) * segment) continue;
      ofLane[part++ * Form::lanes] = states;
      states = program.start(Phase<0>());
    }
  }
}

// A block for each segment.
template <class Form, class Program> WB_INLINE void mergeSkewedLanes(const Program& program, const SkewedShape& shape) {
  RowWalk<Form, Program> walk{program, shape.rows};
  walk.findPlace();
  program.begin(walk.shared, 0);
  auto states = statesOfLanes<typename Program::States0>(shape)[blockIdx.x * Form::lanes + threadIdx.x];
  if (walk.template finish<0>(states) && threadIdx.x == 0) program.end(walk.shared, 0);
}

}  // namespace wb
