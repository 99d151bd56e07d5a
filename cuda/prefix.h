#pragma once
#include "types.h"

namespace wb {

// The sum of the counts of the threads before this one, in a block of 256. It has one barrier, and needs another
// before it is called again.
WB_INLINE int countBefore(int count) {
  __shared__ int warpTotals[8];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  int upTo = count;
  for (int gap = 1; gap < 32; gap *= 2) {
    const int before = __shfl_up_sync(~0u, upTo, gap);
    if (lane >= gap) upTo += before;
  }
  if (lane == 31) warpTotals[warp] = upTo;
  __syncthreads();
  for (int earlier = 0; earlier < warp; earlier++) upTo += warpTotals[earlier];
  return upTo - count;
}

}  // namespace wb
