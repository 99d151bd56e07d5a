// The skeleton for reductions over the innermost axes. The block's x axis shares a row and its y axis holds
// several. Lane l adds packs l, l + lanes, ... in order, so the result is the same whatever else is fused in.
#pragma once
#include "deal.h"
#include "map.h"
#include "merge.h"

namespace wb {

// A row too long for one block is cut into `parts` segments.
struct RowShape {
  i64 rows, length, segment, blocksAhead;
  Divisor parts;
  Scratch scratch;
};

// A Form has these constants:
//   lanes    the block's x axis
//   threads  the most that the block has
//   packs    how many packs a thread works on at a time
//   held     they are all of its row, and stay in registers, so later phases do not read it again
//   whole    how many of the held packs are known to exist in full
//   ragged   the row may end in part of a pack
//   deals    outputs pass through shared memory, if they fit. Rows of under 32 lanes must then be held
//   cluster  that many blocks share a row and can all see its result; otherwise 1
//   cut      several blocks share a row, and the last of them finishes it
template <class Form, class Program> struct RowWalk {
  using Index = typename Program::Index;
  using Outputs = Pack<typename Program::Output>;
  static constexpr int PACKS = Form::packs;
  static constexpr int STEP = Form::lanes * PACK;
  static constexpr int THREADS = Form::threads;
  using Deal = Dealer<Form::lanes < 32 ? PACKS : 1, THREADS, Program>;
  template <int P> static constexpr bool DEALS = Form::deals && Deal::FITS && Program::stores(Phase<P>());
  static constexpr int MOST_ROWS = THREADS / Form::lanes;
  using Peers = Cluster<Form::cluster, Program::reductions * MOST_ROWS>;
  const Program& program;
  const RowShape& shape;
  Index row, part, begin, end;
  // The shuffles and barriers need the threads past the last row too. They store nothing, and hold the first row or none.
  bool exists;
  typename Program::Shared shared;
  typename Program::Inputs inputs[PACKS];

  WB_INLINE Place<Index> placeAt(Index along, int count) const { return {row * Index(shape.length) + along, along, count}; }

  // A warp that holds several rows deals them all at once, since they lie end to end.
  template <int P> WB_INLINE void dealRows(const Outputs (&outputs)[PACKS]) const {
    constexpr int ROWS = 32 / Form::lanes;
    const Deal dealer(threadIdx.y * Form::lanes + threadIdx.x);
    const Index top = Index(blockIdx.x) * Index(blockDim.y) + threadIdx.y / ROWS * ROWS, flat = top * Index(shape.length);
    const int length = shape.length, skip = ROWS < PACK ? flat & (PACK - 1) : 0;
#pragma unroll
    for (int i = 0; i < PACKS; i++)
      dealer.template put<Form::ragged>(skip + threadIdx.y % ROWS * length + heldPlace(i).along, outputs[i], heldPlace(i).count);
    const int rows = max(Index(0), min(Index(ROWS), Index(shape.rows) - top));
    dealer.template store<P>(program, flat - skip, skip, skip + rows * length);
  }

  // Otherwise it deals one pack a thread, and stores single elements up to `last`.
  template <int P> WB_INLINE void dealPacks(const Outputs& outputs, Index along, bool isWhole, Index last) const {
    const Deal dealer(threadIdx.y * Form::lanes + threadIdx.x);
    dealer.packs[dealer.lane] = outputs;
    __syncwarp();
#pragma unroll
    for (int k = 0; k < PACK; k++) {
      const Index its = along - dealer.lane * (PACK - 1) + k * 32;
      program.store(Phase<P>(), placeAt(its, isWhole || its < last), {dealer[k * 32 + dealer.lane]});
    }
  }

  // With only a block or two on each multiprocessor, memory would stand idle while they compute.
  WB_INLINE void prefetchLaterBlock() const {
    const Index later = blockIdx.x + Index(shape.blocksAhead), length = shape.length;
    if (shape.blocksAhead == 0 || threadIdx.x + threadIdx.y > 0 || later + 1 >= Index(gridDim.x)) return;
    const Index from = later % Form::cluster * Index(shape.segment), rows = blockDim.y;
    program.prefetch(later / Form::cluster * rows * length + from, rows * min(Index(shape.segment), length - from));
  }

  WB_INLINE Place<Index> heldPlace(int i) const {
    const Index along = begin + Index(threadIdx.x) * PACK + i * STEP;
    return placeAt(along, i < Form::whole ? PACK : packCount<Form::ragged>(end - along));
  }

  template <int P, class States> WB_INLINE void sweepHeld(States& states) {
    Outputs outputs[PACKS];
#pragma unroll
    for (int i = 0; i < PACKS; i++) {
      if constexpr (P > 0) inputs[i].keepPacked();
      outputs[i] = runPack<P>(program, shared, inputs[i], heldPlace(i), states);
      if constexpr (DEALS<P> && Form::lanes >= 32) dealPacks<P>(outputs[i], heldPlace(i).along, exists && i < Form::whole, exists ? end : 0);
      else if constexpr (!DEALS<P> && Program::stores(Phase<P>()))
        if (exists) program.store(Phase<P>(), heldPlace(i), outputs[i]);
    }
    if constexpr (DEALS<P> && Form::lanes < 32) dealRows<P>(outputs);
    if constexpr (P == 0) prefetchLaterBlock();
  }

  // A last, partial pack is left until after the loop, which then needs no test for each element.
  template <int P, class States> WB_INLINE void sweep(States& states) {
    const Index last = Form::ragged ? end & -PACK : end;
#pragma unroll 1
    for (Index first = begin + Index(threadIdx.x) * PACK; DEALS<P> ? __any_sync(~0u, first < last) : first < last; first += PACKS * STEP) {
#pragma unroll
      for (int i = 0; i < PACKS; i++) inputs[i] = program.load(placeAt(first + i * STEP, packCount<false>(last - first - i * STEP)));
#pragma unroll
      for (int i = 0; i < PACKS; i++) {
        const Place<Index> place = placeAt(first + i * STEP, PACK);
        Outputs outputs;
        if (place.along < last) outputs = runPack<P>(program, shared, inputs[i], place, states);
        if constexpr (DEALS<P>) dealPacks<P>(outputs, place.along, false, last);
        else if (place.along < last) program.store(Phase<P>(), place, outputs);
      }
    }
    if (Form::ragged && last < end && u32(last - begin) % STEP == threadIdx.x * PACK) {
      const Place<Index> place = placeAt(last, end & (PACK - 1));
      inputs[0] = program.load(place);
      program.store(Phase<P>(), place, runPack<P>(program, shared, inputs[0], place, states));
    }
  }

  template <class States> WB_INLINE bool mergeParts(States& states) {
    const Index parts = Index(shape.parts.value);
    States* ofRow = static_cast<States*>(shape.scratch.states) + row * parts;
    if (threadIdx.x == 0) ofRow[part] = states;
    if (!isLastBlock(shape.scratch.tickets + row, parts)) return false;
    states.start();
#pragma unroll 4
    for (Index i = threadIdx.x; i < parts; i += Form::lanes) states.merge(loadPart(ofRow + i), shared);
    mergeInBlock(states, shared, Form::lanes);
    return true;
  }

  // Each of the block's rows has rounds of its own. The first row opens them, and the others only join the barrier.
  WB_INLINE void openCluster() const {
    if constexpr (Form::cluster > 1) {
      if (MOST_ROWS == 1 || threadIdx.y == 0) Peers::open();
      else asm volatile("barrier.cluster.arrive.relaxed;");
    }
  }

  template <int P, int Y = 0, class States> WB_INLINE void mergeInCluster(States& states) const {
    if (P == 0 && Y == 1) asm volatile("barrier.cluster.wait;" ::: "memory");
    if (Y + 1 == MOST_ROWS || threadIdx.y == Y) Peers::template merge<P * MOST_ROWS + Y>(states, shared);
    else if constexpr (Y + 1 < MOST_ROWS) mergeInCluster<P, Y + 1>(states);
  }

  // False if another block will finish this row.
  template <int P, class States> WB_INLINE bool finish(States& states) {
    mergeInBlock(states, shared, Form::lanes);
    if constexpr (Form::cluster > 1) mergeInCluster<P>(states);
    if constexpr (Form::cut)
      if (!mergeParts(states)) return false;
    if ((exists || Form::held) && (P + 1 < Program::phases || threadIdx.x == 0)) program.finish(Phase<P>(), shared, states, row, shape.length);
    return true;
  }

  template <int P> WB_INLINE bool runPhase() {
    auto states = program.start(Phase<P>());
    if constexpr (Form::held) sweepHeld<P>(states);
    else sweep<P>(states);
    if constexpr (P < Program::reductions) return finish<P>(states);
    else return true;
  }

  WB_INLINE void findPlace() {
    const Index group = Form::cut ? shape.parts.divide(i32(blockIdx.x)) : blockIdx.x / Form::cluster;
    const Index wanted = Form::lanes == THREADS ? group : group * Index(blockDim.y) + Index(threadIdx.y);
    exists = Form::lanes == THREADS || wanted < Index(shape.rows);
    row = exists ? wanted : 0;
    part = Form::cut ? Index(blockIdx.x) - group * Index(shape.parts.value) : blockIdx.x % Form::cluster;
    begin = part * Index(shape.segment);
    end = exists || Form::held ? min(Index(shape.length), begin + Index(shape.segment)) : 0;
  }

  template <int... PHASES> WB_INLINE void run() {
    // The row's own values may wait on memory, a label and then its score, so the long loads go first.
    if constexpr (Form::held) {
#pragma unroll
      for (int i = 0; i < PACKS; i++) inputs[i] = program.load(heldPlace(i));
    }
    program.begin(shared, row);
    const bool finishes = (runPhase<PHASES>() && ...) && (Form::cluster == 1 || part == 0);
    if (finishes && exists && threadIdx.x == 0) program.end(shared, row);
  }
};

template <class Form, int... PHASES, class Program> WB_INLINE void reduceRows(const Program& program, const RowShape& shape) {
  RowWalk<Form, Program> walk{program, shape};
  walk.findPlace();
  walk.openCluster();
  walk.template run<PHASES...>();
}

}  // namespace wb
