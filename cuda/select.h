// A few neighbouring ranks of each row, without sorting it. Entries are ordered by key and then by position. Each end
// of the range is narrowed a byte at a time until few entries are in doubt; those between the ends are then ranked.
#pragma once
#include "prefix.h"

namespace wb {

constexpr int SELECT_THREADS = 256;
constexpr int MOST_SELECTED = 256;
constexpr int MOST_IN_DOUBT = 64;

template <class Key> struct SelectJob {
  const Key* keys;
  i64* order;
  i64 length, firstRank, count;
};

template <class Key> struct Entry {
  Key key;
  u32 position;
  WB_INLINE bool operator<(const Entry& other) const { return key < other.key || (key == other.key && position < other.position); }
  // Byte 0 is the position's lowest, and the key's come above its four.
  WB_INLINE u32 byte(int which) const { return (which < 4 ? position >> 8 * which : u32(key >> 8 * (which - 4))) & 255; }
  WB_INLINE Entry withByte(int which, u32 value) const {
    if (which < 4) return {key, (position & ~(255u << 8 * which)) | value << 8 * which};
    return {(key & ~(Key(255) << 8 * (which - 4))) | Key(value) << 8 * (which - 4), position};
  }
};

// The entries from `low` to `high` include the one of the wanted rank, and `below` entries come before them.
template <class Key> struct Bucket {
  Entry<Key> low, high;
  int below, size;
};

template <class Key> WB_INLINE Bucket<Key> bucketOf(const Key* keys, int length, int rank) {
  __shared__ int counts[256];
  __shared__ Bucket<Key> found;
  Bucket<Key> bucket = {{0, 0}, {~Key(0), ~0u}, 0, length};
  for (int which = sizeof(Key) + 3; bucket.size > MOST_IN_DOUBT; which--) {
    counts[threadIdx.x] = 0;
    __syncthreads();
#pragma unroll 4
    for (int i = threadIdx.x; i < length; i += SELECT_THREADS) {
      const Entry<Key> entry = {keys[i], u32(i)};
      if (!(entry < bucket.low) && !(bucket.high < entry)) atomicAdd(counts + entry.byte(which), 1);
    }
    __syncthreads();
    const int count = counts[threadIdx.x], below = bucket.below + countBefore(count);
    if (below <= rank && rank < below + count)
      found = {bucket.low.withByte(which, threadIdx.x), bucket.high.withByte(which, threadIdx.x), below, count};
    __syncthreads();
    bucket = found;
  }
  return bucket;
}

// One block for each row.
template <class Key> WB_INLINE void selectRanks(const SelectJob<Key>& job) {
  __shared__ Entry<Key> candidates[MOST_SELECTED + 2 * MOST_IN_DOUBT];
  __shared__ int collected;
  if (threadIdx.x == 0) collected = 0;
  const Key* keys = job.keys + blockIdx.x * job.length;
  const int length = job.length, first = job.firstRank, last = first + job.count - 1;
  const Bucket<Key> upper = bucketOf(keys, length, last);
  const Bucket<Key> lower = first >= upper.below ? upper : first == 0 ? Bucket<Key>{} : bucketOf(keys, length, first);
  __syncthreads();
#pragma unroll 4
  for (int i = threadIdx.x; i < length; i += SELECT_THREADS) {
    const Entry<Key> entry = {keys[i], u32(i)};
    if (!(entry < lower.low) && !(upper.high < entry)) candidates[atomicAdd(&collected, 1)] = entry;
  }
  __syncthreads();
  for (int i = threadIdx.x; i < collected; i += SELECT_THREADS) {
    int rank = lower.below;
    for (int other = 0; other < collected; other++) rank += candidates[other] < candidates[i];
    if (rank >= first && rank <= last) job.order[blockIdx.x * job.count + rank - first] = candidates[i].position;
  }
}

}  // namespace wb
