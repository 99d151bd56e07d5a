// Stable sorting of rows by unsigned keys, giving positions: a bitonic network for short rows, and for the others a
// radix sort from the lowest byte, within one block if the row fits.
#pragma once
#include "prefix.h"

namespace wb {

constexpr int DIGITS = 256;
template <class Key> constexpr int KEYS_PER_THREAD = 64 / sizeof(Key);

template <class Key> struct ShortSortJob {
  const Key* keys;
  i64* order;
  i64 rows, length, padded, entries, firstRank, count;
};

// A block sorts as many rows, each padded to a power of two, as fill its entries.
template <class Key> WB_INLINE void sortShortRows(const ShortSortJob<Key>& job) {
  extern __shared__ u64 memory[];
  const int padded = job.padded, entries = job.entries;
  Key* keys = reinterpret_cast<Key*>(memory);
  u16* positions = reinterpret_cast<u16*>(keys + entries);
  const i64 firstRow = i64(blockIdx.x) * (entries / padded);
  for (int i = threadIdx.x; i < entries; i += blockDim.x) {
    const i64 row = firstRow + i / padded;
    const int position = i & (padded - 1);
    keys[i] = row < job.rows && position < job.length ? job.keys[row * job.length + position] : ~Key(0);
    positions[i] = position;
  }
  __syncthreads();
  for (int run = 2; run <= padded; run *= 2) {
    for (int gap = run / 2; gap > 0; gap /= 2) {
#pragma unroll 2
      for (int pair = threadIdx.x; pair < entries / 2; pair += blockDim.x) {
        const int low = 2 * pair - (pair & (gap - 1));
        // Mirroring each merge's first step lets every run sort upwards.
        const int high = gap == run / 2 ? low ^ (run - 1) : low + gap;
        const Key a = keys[low], b = keys[high];
        const u16 p = positions[low], q = positions[high];
        if (a > b || (a == b && p > q)) keys[low] = b, keys[high] = a, positions[low] = q, positions[high] = p;
      }
      // A warp's runs of 64 entries are its own while both this step and the next stay inside them.
      if (gap > 32 || (gap == 1 && run >= 64)) __syncthreads();
      else __syncwarp();
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < entries; i += blockDim.x) {
    const i64 row = firstRow + i / padded;
    const int place = (i & (padded - 1)) - job.firstRank;
    if (row < job.rows && place >= 0 && place < job.count) job.order[row * job.count + place] = positions[i];
  }
}

// One pass. `counts` is [row, digit, tile], and `ends` its running sum along each row.
template <class Key> struct RadixJob {
  const Key* keys;
  const u32* positions;
  Key* nextKeys;
  u32* nextPositions;
  i64* order;
  i32* counts;
  const i32* ends;
  i64 length, tiles, shift, isFirst, isLast, firstRank, count;
};

template <class Key> WB_INLINE void countDigits(const RadixJob<Key>& job) {
  __shared__ i32 counts[DIGITS];
  const i64 row = blockIdx.x / job.tiles, tile = blockIdx.x % job.tiles;
  counts[threadIdx.x] = 0;
  __syncthreads();
  Key keys[KEYS_PER_THREAD<Key>];
  const i64 first = tile * KEYS_PER_THREAD<Key> * DIGITS + threadIdx.x;
#pragma unroll
  for (int i = 0; i < KEYS_PER_THREAD<Key>; i++)
    if (first + i * DIGITS < job.length) keys[i] = job.keys[row * job.length + first + i * DIGITS];
#pragma unroll
  for (int i = 0; i < KEYS_PER_THREAD<Key>; i++)
    if (first + i * DIGITS < job.length) atomicAdd(counts + (keys[i] >> job.shift) % DIGITS, 1);
  __syncthreads();
  job.counts[(row * DIGITS + threadIdx.x) * job.tiles + tile] = counts[threadIdx.x];
}

// The lanes of the warp that hold the same digit as this one.
WB_INLINE u32 lanesWith(u32 digit) {
  u32 lanes = ~0u;
#pragma unroll
  for (int bit = 0; bit < 8; bit++) {
    const u32 ones = __ballot_sync(~0u, digit >> bit & 1);
    lanes &= digit >> bit & 1 ? ones : ~ones;
  }
  return lanes;
}

// Key i of each thread is this far into its block's tile.
template <int KEYS> WB_INLINE int placeInTile(int i) { return (threadIdx.x / 32 * KEYS + i) * 32 + threadIdx.x % 32; }

// Absent keys are all ones, so they sort behind the present ones.
template <class Key, int KEYS> WB_INLINE void loadTile(Key (&keys)[KEYS], const Key* tile, int present) {
#pragma unroll
  for (int i = 0; i < KEYS; i++) keys[i] = placeInTile<KEYS>(i) < present ? tile[placeInTile<KEYS>(i)] : ~Key(0);
}

// Finds each key's place in the tile's stable order by one digit, and gives where digit threadIdx.x begins. It needs a
// barrier before it is called again.
template <class Key, int KEYS> WB_INLINE int placeByDigit(const Key (&keys)[KEYS], int shift, int (&places)[KEYS]) {
  constexpr int WARPS = DIGITS / 32;
  __shared__ i32 starts[WARPS][DIGITS];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
#pragma unroll
  for (int i = 0; i < DIGITS / 32; i++) starts[warp][i * 32 + lane] = 0;
  __syncwarp();
#pragma unroll
  for (int i = 0; i < KEYS; i++) {
    const u32 digit = (keys[i] >> shift) % DIGITS, peers = lanesWith(digit);
    places[i] = starts[warp][digit] + __popc(peers & ((1u << lane) - 1));
    __syncwarp();
    if (peers >> lane == 1) starts[warp][digit] = places[i] + 1;
    __syncwarp();
  }
  __syncthreads();

  int count = 0;
  for (int w = 0; w < WARPS; w++) count += starts[w][threadIdx.x];
  const int first = countBefore(count);
  for (int w = 0, start = first; w < WARPS; w++) {
    const int inWarp = starts[w][threadIdx.x];
    starts[w][threadIdx.x] = start;
    start += inWarp;
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < KEYS; i++) places[i] += starts[warp][(keys[i] >> shift) % DIGITS];
  return first;
}

template <class Key> struct RowSortJob {
  const Key* keys;
  i64* order;
  i64 length, digits, firstRank, count;
};

// All passes for a row that is one block's tile.
template <int KEYS, class Key> WB_INLINE void sortRow(const RowSortJob<Key>& job) {
  __shared__ Key sortedKeys[KEYS * DIGITS];
  __shared__ u16 sortedPositions[KEYS * DIGITS];
  Key keys[KEYS];
  int positions[KEYS], places[KEYS];
  loadTile(keys, job.keys + blockIdx.x * job.length, job.length);
#pragma unroll
  for (int i = 0; i < KEYS; i++) positions[i] = placeInTile<KEYS>(i);
#pragma unroll 1
  for (int shift = 0; shift < 8 * int(job.digits); shift += 8) {
    placeByDigit(keys, shift, places);
#pragma unroll
    for (int i = 0; i < KEYS; i++) sortedKeys[places[i]] = keys[i], sortedPositions[places[i]] = positions[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < KEYS; i++) keys[i] = sortedKeys[placeInTile<KEYS>(i)], positions[i] = sortedPositions[placeInTile<KEYS>(i)];
  }
#pragma unroll
  for (int i = 0; i < KEYS; i++) {
    const int wanted = placeInTile<KEYS>(i) - int(job.firstRank);
    if (wanted >= 0 && wanted < int(job.count)) job.order[blockIdx.x * job.count + wanted] = positions[i];
  }
}

// Sorts the tile in shared memory first, so that each digit's keys leave in one run.
template <class Key> WB_INLINE void moveByDigit(const RadixJob<Key>& job) {
  constexpr int KEYS = KEYS_PER_THREAD<Key>, TILE = KEYS * DIGITS;
  __shared__ Key sortedKeys[TILE];
  __shared__ u32 sortedPositions[TILE];
  __shared__ i32 shifts[DIGITS];
  const i64 row = blockIdx.x / job.tiles, tile = blockIdx.x % job.tiles, top = row * job.length;
  const int shift = job.shift, present = min(i64(TILE), job.length - tile * TILE);
  Key keys[KEYS];
  int places[KEYS];
  loadTile(keys, job.keys + top + tile * TILE, present);
  const int start = placeByDigit(keys, shift, places);
  const i64 cell = (row * DIGITS + threadIdx.x) * job.tiles + tile;
  shifts[threadIdx.x] = job.ends[cell] - job.counts[cell] - start;
#pragma unroll
  for (int i = 0; i < KEYS; i++) {
    const i64 from = tile * TILE + placeInTile<KEYS>(i);
    sortedKeys[places[i]] = keys[i];
    sortedPositions[places[i]] = job.isFirst || placeInTile<KEYS>(i) >= present ? u32(from) : job.positions[top + from];
  }
  __syncthreads();
  for (int place = threadIdx.x; place < present; place += DIGITS) {
    const Key key = sortedKeys[place];
    const i64 rank = place + shifts[(key >> shift) % DIGITS], wanted = rank - job.firstRank;
    if (!job.isLast) job.nextKeys[top + rank] = key, job.nextPositions[top + rank] = sortedPositions[place];
    else if (wanted >= 0 && wanted < job.count) job.order[row * job.count + wanted] = sortedPositions[place];
  }
}

// For one row that is in order but for the bits below `shift`. Each key counts its way through its neighbours with the
// same higher bits, which must be few.
template <class Key> WB_INLINE void finishByCounting(const RadixJob<Key>& job) {
  const i64 place = i64(blockIdx.x) * DIGITS + threadIdx.x;
  if (place >= job.length) return;
  const Key key = job.keys[place];
  const u32 position = job.positions[place];
  i64 rank = place;
  for (i64 i = place - 1; i >= 0 && (job.keys[i] ^ key) >> job.shift == 0; i--) rank -= job.keys[i] > key;
  for (i64 i = place + 1; i < job.length && (job.keys[i] ^ key) >> job.shift == 0; i++) rank += job.keys[i] < key;
  job.order[rank] = position;
}

}  // namespace wb
