// Small float32 matrix products. cuBLAS gives one too few blocks to fill the GPU, and its launches cannot be given new
// addresses inside a graph. Here a block owns a small tile of the result, and its warps take turns along the depth.
#pragma once
#include "access.h"

namespace wb {

constexpr int TILE_ROWS = 16, TILE_COLUMNS = 32, STEP = 16;

// An operand as lines that each run along the depth: the rows of the left one, the columns of the right.
struct Lines {
  const f32* data;
  i64 count, leading, batchStride, isDepthAdjacent;
};

struct ProductJob {
  Lines left, right;
  f32* result;
  i64 depth;
  Divisor tilesAcross, tilesDown;
};

// One step of WIDTH lines, on its way from memory through a warp's registers to its share of shared memory.
template <int WIDTH> struct Panel {
  static constexpr int PACKS = WIDTH * STEP / PACK / 32;
  // The skew spreads a transposing store over all banks.
  static constexpr __device__ int placeOf(int along) { return along * WIDTH + along / PACK * 8; }

  const f32* start;
  i64 depthStride, packStride;
  int lines, line, along;
  bool isDepthAdjacent, isWhole;
  Pack<f32> packs[PACKS];

  WB_INLINE Panel(const Lines& operand, int batch, int firstLine) {
    isDepthAdjacent = operand.isDepthAdjacent;
    const i64 lineStride = isDepthAdjacent ? operand.leading : 1;
    depthStride = isDepthAdjacent ? 1 : operand.leading;
    packStride = operand.leading * (isDepthAdjacent ? WIDTH / PACKS : STEP / PACKS);
    lines = int(operand.count) - firstLine;
    line = isDepthAdjacent ? threadIdx.x / (STEP / PACK) : threadIdx.x * PACK % WIDTH;
    along = isDepthAdjacent ? threadIdx.x * PACK % STEP : threadIdx.x / (WIDTH / PACK);
    const f32* corner = operand.data + batch * operand.batchStride + firstLine * lineStride;
    isWhole = lines >= WIDTH && (u64(corner) | operand.leading * sizeof(f32)) % sizeof(Pack<f32>) == 0;
    start = corner + line * lineStride + along * depthStride;
  }

  WB_INLINE int lineOf(int i) const { return line + (isDepthAdjacent ? i * WIDTH / PACKS : 0); }
  WB_INLINE int alongOf(int i) const { return along + (isDepthAdjacent ? 0 : i * STEP / PACKS); }

  // What lies past an edge reads as zero.
  WB_INLINE void load(int first, int depth) {
    const f32* from = start + first * depthStride;
    if (isWhole && first + STEP <= depth) {
#pragma unroll
      for (int i = 0; i < PACKS; i++) packs[i] = *reinterpret_cast<const Pack<f32>*>(from + i * packStride);
      return;
    }
#pragma unroll
    for (int i = 0; i < PACKS; i++) {
      const int linesLeft = lines - lineOf(i), depthLeft = depth - first - alongOf(i);
      const int count = min(linesLeft, depthLeft) <= 0 ? 0 : isDepthAdjacent ? depthLeft : linesLeft;
#pragma unroll
      for (int j = 0; j < PACK; j++) packs[i].at[j] = j < count ? from[i * packStride + j] : 0;
    }
  }

  WB_INLINE void put(f32* shared) const {
    if (isDepthAdjacent) {
#pragma unroll
      for (int i = 0; i < PACKS * PACK; i++) shared[placeOf(along) + i % PACK * WIDTH + line + i / PACK * WIDTH / PACKS] = packs[i / PACK].at[i % PACK];
    } else {
#pragma unroll
      for (int i = 0; i < PACKS; i++) *reinterpret_cast<Pack<f32>*>(shared + placeOf(along) + placeOf(i * STEP / PACKS) + line) = packs[i];
    }
  }
};

// The block is [32, warps]. Each thread sums four rows by four columns.
WB_INLINE void multiply(const ProductJob& job) {
  using Left = Panel<TILE_ROWS>;
  using Right = Panel<TILE_COLUMNS>;
  constexpr int WARP_FLOATS = Left::placeOf(STEP) + Right::placeOf(STEP);
  extern __shared__ Pack<f32> memory[];
  f32* const all = memory->at;
  f32 *const ofLeft = all + threadIdx.y * WARP_FLOATS, *const ofRight = ofLeft + Left::placeOf(STEP);

  const int band = job.tilesAcross.divide(i32(blockIdx.x)), batch = job.tilesDown.divide(band);
  const int firstRow = (band - batch * int(job.tilesDown.value)) * TILE_ROWS;
  const int firstColumn = (blockIdx.x - band * int(job.tilesAcross.value)) * TILE_COLUMNS;
  // Each four lanes make a square. Shared memory serves 16-byte loads twice as fast if such neighbours pair up.
  const int row = (threadIdx.x / 16 * 2 + threadIdx.x / 2 % 2) * PACK, column = (threadIdx.x / 4 % 4 * 2 + threadIdx.x % 2) * PACK;
  const int depth = job.depth, turn = blockDim.y * STEP;
  Left left(job.left, batch, firstRow);
  Right right(job.right, batch, firstColumn);

  Pack<f32> sums[PACK] = {};
  // The first pass only loads, and each later one loads ahead while it multiplies.
#pragma unroll 1
  for (int first = int(threadIdx.y) * STEP - turn; first < depth; first += turn) {
    if (first >= 0) left.put(ofLeft), right.put(ofRight);
    __syncwarp();
    if (first + turn < depth) left.load(first + turn, depth), right.load(first + turn, depth);
    if (first < 0) continue;
#pragma unroll
    for (int k = 0; k < STEP; k++) {
      const Pack<f32> a = *reinterpret_cast<const Pack<f32>*>(ofLeft + Left::placeOf(k) + row);
      const Pack<f32> b = *reinterpret_cast<const Pack<f32>*>(ofRight + Right::placeOf(k) + column);
#pragma unroll
      for (int i = 0; i < PACK * PACK; i++) sums[i / PACK].at[i % PACK] = fmaf(a.at[i / PACK], b.at[i % PACK], sums[i / PACK].at[i % PACK]);
    }
    __syncwarp();
  }

#pragma unroll
  for (int i = 0; i < PACK; i++) *reinterpret_cast<Pack<f32>*>(ofLeft + (row + i) * TILE_COLUMNS + column) = sums[i];
  __syncthreads();
#pragma unroll 1
  for (int down = threadIdx.y; down < min(TILE_ROWS, left.lines) && int(threadIdx.x) < right.lines; down += blockDim.y) {
    f32 total = 0;
#pragma unroll 4
    for (int warp = 0; warp < blockDim.y; warp++) total += all[warp * WARP_FLOATS + down * TILE_COLUMNS + threadIdx.x];
    job.result[(batch * job.left.count + firstRow + down) * job.right.count + firstColumn + threadIdx.x] = total;
  }
}

}  // namespace wb
