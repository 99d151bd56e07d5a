// Copies many small results into mapped host memory and then raises a flag there. The host watches the flag, which
// tells it sooner than waiting on the stream would.
#pragma once
#include "types.h"

namespace wb {

struct Piece {
  const u8* source;
  u32 offset, bytes;
};

struct CollectJob {
  const Piece* pieces;
  u8* target;
  volatile u32* flag;
  i64 count, signal;
  // The first piece again, which spares the usual lone read a trip to host memory.
  const u8* firstSource;
  i64 firstBytes;
};

// One block, with a warp for each piece in turn. Offsets are multiples of 8.
WB_INLINE void collect(const CollectJob& job) {
  for (int i = threadIdx.y; i < job.count; i += blockDim.y) {
    const Piece piece = i == 0 ? Piece{job.firstSource, 0, u32(job.firstBytes)} : job.pieces[i];
    u8* target = job.target + piece.offset;
    const u32 words = u64(piece.source) % 4 == 0 ? piece.bytes / 4 : 0;
    for (u32 k = threadIdx.x; k < words; k += 32) reinterpret_cast<u32*>(target)[k] = reinterpret_cast<const u32*>(piece.source)[k];
    for (u32 k = 4 * words + threadIdx.x; k < piece.bytes; k += 32) target[k] = piece.source[k];
  }
  __syncthreads();
  if (threadIdx.x > 0 || threadIdx.y > 0) return;
  __threadfence_system();
  *job.flag = job.signal;
}

}  // namespace wb
