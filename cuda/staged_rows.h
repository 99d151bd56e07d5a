// rows.h for transposed inputs. A block copies its stretch of them into shared memory, with neighbouring threads on
// neighbouring rows, and the lanes then load their packs from there. So the order of addition is that of rows.h.
#pragma once
#include "rows.h"

namespace wb {

// The inputs are matrices of `width` columns. The tile holds `capacity` elements of each, with `gap` unused after each
// row, and `down` rows are copied side by side. A cut row is staged `window` elements at a time.
struct StagedShape {
  RowShape rows;
  i64 capacity, gap, window;
  Divisor width, down;
};

template <class T> WB_INLINE void startCopy(T* shared, const T* from) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(T) >= 4)
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(u32(__cvta_generic_to_shared(shared))), "l"(from), "n"(sizeof(T)));
  else
#endif
  *shared = read<T>(from);
}

WB_INLINE void awaitCopies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}

// A Program whose transposed inputs come from the tile, which holds the flat indices from `from` to `to` that lie in
// the columns from `left` to `right`.
template <class Program> struct Staged : Program {
  using Index = typename Program::Index;
  const StagedShape& shape;
  Index from, to, firstRow;
  int left, right;

  // BEFORE: the bytes that an element of each earlier input takes.
  template <class T, int BEFORE> WB_INLINE T* inTile(Index flat, Index row) const {
    extern __shared__ uint4 tile[];
    T* ofInput = reinterpret_cast<T*>(reinterpret_cast<u8*>(tile) + BEFORE * int(shape.capacity));
    return ofInput + (int(flat - from) + int(row - firstRow) * int(shape.gap));
  }

  template <int BEFORE, class T, class Layout> WB_INLINE void put(const T* data, const Layout& layout) const {
    const int thread = threadIdx.y * blockDim.x + threadIdx.x, down = shape.down.value;
    const int first = shape.down.divide(thread), step = shape.down.divide(i32(blockDim.x * blockDim.y));
    const Index width = shape.width.value;
#pragma unroll 1
    for (Index row = firstRow + (thread - first * down); first < step && row * width < to; row += down) {
      const Index top = row * width;
      const T* source = data + layout(top);
      T* target = inTile<T, BEFORE>(top, row);
      const int begin = max(Index(left), from - top), end = min(Index(right), to - top);
#pragma unroll 8
      for (int column = left + first; column < end; column += step)
        if (column >= begin) startCopy(target + column, source + column * Index(layout.step()));
    }
  }

  template <int BEFORE, class T> WB_INLINE void take(Loaded<ALIGNED, T>& pack, const Place<Index>& place) const {
    using Bits = typename Whole<sizeof pack>::Type;
    pack = {};
    if (place.count > 0)
      pack = bitCast<Loaded<ALIGNED, T>>(*reinterpret_cast<const Bits*>(inTile<T, BEFORE>(place.flat, shape.width.divide(place.flat))));
  }

  WB_INLINE void fill(Index begin, Index end) {
    from = begin, to = end, firstRow = shape.width.divide(begin);
    Program::stage(*this);
    awaitCopies();
  }

  WB_INLINE typename Program::Inputs load(const Place<Index>& place) const {
    typename Program::Inputs inputs = Program::load(place);
    Program::unstage(*this, inputs, place);
    return inputs;
  }
};

// The tile holds the block's segment of each of its rows, which are the matrices' rows.
template <class Form, int... PHASES, class Program> WB_INLINE void reduceStagedRows(const Program& program, const StagedShape& shape) {
  using Index = typename Program::Index;
  Staged<Program> staged{program, shape};
  RowWalk<Form, Staged<Program>> walk{staged, shape.rows};
  walk.findPlace();
  walk.openCluster();
  const Index first = Index(blockIdx.x / Form::cluster) * Index(blockDim.y), length = shape.rows.length;
  if (!walk.exists) walk.row = first;
  staged.left = walk.begin, staged.right = min(length, walk.begin + Index(shape.rows.segment));
  staged.fill(first * length + walk.begin, min(first + Index(blockDim.y), Index(shape.rows.rows)) * length);
  walk.template run<PHASES...>();
}

// For one row that is cut, and runs through all of the matrices' rows.
template <class Form, class Program> WB_INLINE void reduceStagedWhole(const Program& program, const StagedShape& shape) {
  using Index = typename Program::Index;
  Staged<Program> staged{program, shape};
  RowWalk<Form, Staged<Program>> walk{staged, shape.rows};
  walk.findPlace();
  staged.left = 0, staged.right = shape.width.value;
  program.begin(walk.shared, 0);
  auto states = program.start(Phase<0>());
#pragma unroll 1
  for (const Index end = walk.end; walk.begin < end; walk.begin = walk.end) {
    walk.end = min(end, walk.begin + Index(shape.window));
    staged.fill(walk.begin, walk.end);
    walk.template sweep<0>(states);
    __syncthreads();
  }
  if (walk.template finish<0>(states) && threadIdx.x == 0) program.end(walk.shared, 0);
}

}  // namespace wb
