// A stable radix sort from the highest digit. Buckets soon fit the cache, threads can share them, and those that
// hold no wanted rank are dropped, so a median or a top ten costs a few passes.
#include <memory>

#include "bulk.h"

namespace wb {
namespace {

// 32 bits of a key above its position. Entries all differ, and their order as numbers is the stable order.
using Entry = u64;
Entry entryOf(u32 key, u32 position) { return u64(key) << 32 | position; }
u32 keyOf(Entry entry) { return entry >> 32; }
u32 positionOf(Entry entry) { return u32(entry); }

// Scattering to memory can keep fewer buckets open than scattering within the cache.
constexpr int MOST_DIGIT_BITS = 14, UNCACHED_DIGIT_BITS = 11;
constexpr i64 CACHED_ENTRIES = 1 << 16;
// Up to this many entries are sorted by insertion.
constexpr i64 FEW = 24;
// Up to this many, comparing every pair side by side beats any method that has to branch.
constexpr int SHORT = 80;

int bitsIn(u64 x) { return x ? 64 - __builtin_clzll(x) : 0; }

template <class Key> struct Span {
  Key low = ~Key(0), high = 0;
  template <class KeyAt> Span(i64 count, KeyAt keyAt) {
    for (i64 i = 0; i < count; i++) low = std::min<Key>(low, keyAt(i)), high = std::max<Key>(high, keyAt(i));
  }
  int bits() const { return bitsIn(high - low); }
};

// Cuts the span of some entries' keys into about as many equal buckets as there are entries.
struct Buckets {
  u32 low;
  int shift, count;
  // Each bucket's first rank.
  u32 starts[(1 << MOST_DIGIT_BITS) + 1];

  template <class EntryAt> Buckets(i64 entries, EntryAt entryAt) {
    const Span<u32> span(entries, [=](i64 i) { return keyOf(entryAt(i)); });
    low = span.low;
    const int bits = entries > CACHED_ENTRIES ? UNCACHED_DIGIT_BITS : std::min(MOST_DIGIT_BITS, bitsIn(entries));
    shift = std::max(0, span.bits() - bits);
    count = ((span.high - low) >> shift) + 1;
    std::fill_n(starts, count + 1, 0);
    const auto bucketOf = finder();
    for (i64 i = 0; i < entries; i++) starts[bucketOf(entryAt(i)) + 1]++;
    for (u32 bucket = 1, last = count, total = 0; bucket <= last; bucket++) starts[bucket] = total += starts[bucket];
  }
  struct Finder {
    const u32 low, shift;
    u32 operator()(Entry entry) const { return (keyOf(entry) - low) >> shift; }
  };
  // A copy that the compiler knows no store can change.
  Finder finder() const { return {low, u32(shift)}; }
  u32 holding(i64 rank) const { return std::upper_bound(starts, starts + count, rank) - starts - 1; }
};

// Room that only grows, and is never cleared.
class Spare {
 public:
  Entry* reserve(i64 count) {
    if (count > capacity) entries.reset(new Entry[count]), capacity = count;
    return entries.get();
  }

 private:
  std::unique_ptr<Entry[]> entries;
  i64 capacity = 0;
};

// Few entries are far from their place. The greatest so far are kept in a window, where moving up costs no branch.
void sortByInsertion(Entry* entries, i64 count) {
  constexpr int WINDOW = 4;
  Entry window[WINDOW] = {};
  for (i64 i = 0; i < count; i++) {
    Entry least = entries[i];
    for (int k = 0; k < WINDOW; k++) {
      // With std::max beside std::min, the compiler branches after all.
      const Entry both = window[k] ^ least;
      least = std::min(window[k], least), window[k] = both ^ least;
    }
    if (i < WINDOW) continue;
    i64 place = i - WINDOW;
    for (; place > 0 && entries[place - 1] > least; place--) entries[place] = entries[place - 1];
    entries[place] = least;
  }
  for (int k = 0; k < WINDOW; k++)
    if (k < count) entries[count - 1 - k] = window[k];
}

// An entry's rank is the number of lesser keys, and of equal ones before it.
template <class EntryAt> void sortByCounting(Entry* sorted, int count, EntryAt entryAt) {
  using Lanes = i32 __attribute__((vector_size(16)));
  constexpr int LANES = 4, VECTORS = 4;
  static_assert(SHORT % (LANES * VECTORS) == 0);
  Entry entries[SHORT];
  Lanes keys[SHORT / LANES] = {}, ranks[SHORT / LANES];
  // Vectors compare with a sign.
  for (int i = 0; i < count; i++) entries[i] = entryAt(i), reinterpret_cast<u32*>(keys)[i] = keyOf(entries[i]) ^ 1u << 31;
  for (int first = 0; first * LANES < count; first += VECTORS) {
    Lanes lesser[VECTORS] = {};
    for (int other = 0; other < count; other++)
      for (int k = 0; k < VECTORS; k++) lesser[k] -= keys[first + k] > reinterpret_cast<const i32*>(keys)[other];
    for (int k = 0; k < VECTORS; k++) ranks[first + k] = lesser[k];
  }
  u8 taken[SHORT] = {};
  for (int i = 0; i < count; i++) {
    const int rank = reinterpret_cast<const i32*>(ranks)[i];
    sorted[rank + taken[rank]++] = entries[i];
  }
}

struct Stored {
  const Entry* entries;
  Entry operator()(i64 i) const { return entries[i]; }
};

void sortInPlace(Entry* entries, i64 count, Spare& spare);

// The entries come in order of position, and may lie in `spare`.
template <class EntryAt> void sortInto(Entry* sorted, i64 count, EntryAt entryAt, Spare& spare, i64 threads = 1) {
  if (count <= SHORT) return sortByCounting(sorted, count, entryAt);
  Buckets buckets(count, entryAt);
  const auto bucketOf = buckets.finder();
  u32* const ends = buckets.starts;
  for (i64 i = 0; i < count; i++) {
    const Entry entry = entryAt(i);
    sorted[ends[bucketOf(entry)]++] = entry;
  }
  if (buckets.shift == 0) return;
  const auto finish = [=](i64 firstBucket, i64 endBucket, Spare& room) {
    const i64 first = firstBucket ? ends[firstBucket - 1] : 0;
    // Neighbouring small buckets share one pass of insertion.
    i64 start = first, unsorted = first;
    for (i64 bucket = firstBucket; bucket < endBucket; start = ends[bucket++]) {
      if (ends[bucket] - start <= FEW) continue;
      sortByInsertion(sorted + unsorted, start - unsorted);
      sortInPlace(sorted + start, ends[bucket] - start, room);
      unsorted = ends[bucket];
    }
    sortByInsertion(sorted + unsorted, start - unsorted);
  };
  if (threads <= 1) return finish(0, buckets.count, spare);
  // Floats crowd into a few neighbouring buckets, so the threads' shares go by rank.
  parallelFor(count, threads, [&](i64 begin, i64 end) {
    const auto bucketAt = [&](i64 rank) { return std::upper_bound(ends, ends + buckets.count, rank) - ends; };
    Spare own;
    finish(bucketAt(begin), bucketAt(end), own);
  });
}

void sortInPlace(Entry* entries, i64 count, Spare& spare) {
  Entry* copy = spare.reserve(count);
  std::copy_n(entries, count, copy);
  sortInto(entries, count, Stored{copy}, spare);
}

// Entries that include the wanted ranks, and how many lower ones have been dropped.
struct Candidates {
  Entry* entries;
  i64 count, below;
};

// Keeps the buckets that hold ranks `first` to `last`. It writes to `room`, which the entries may already lie in.
template <class EntryAt> Candidates narrowDown(i64 count, EntryAt entryAt, i64 first, i64 last, Spare& room) {
  const Buckets buckets(count, entryAt);
  const auto bucketOf = buckets.finder();
  const u32 lowest = buckets.holding(first), more = buckets.holding(last) - lowest;
  const i64 below = buckets.starts[lowest], kept = buckets.starts[lowest + more + 1] - below;
  Entry* const entries = room.reserve(kept);
  for (i64 i = 0, found = 0; found < kept; i++) {
    const Entry entry = entryAt(i);
    entries[found] = entry;
    found += bucketOf(entry) - lowest <= more;
  }
  return {entries, kept, below};
}

// Entries hold the top of a 64-bit key. Each run that ties there is put in order by the `dropped` bits below.
void breakTies(Entry* sorted, i64 count, const u64* keys, u64 low, int dropped, Spare& spare) {
  for (i64 start = 0, end; start < count; start = end) {
    for (end = start + 1; end < count && keyOf(sorted[end]) == keyOf(sorted[start]);) end++;
    if (end - start == 1) continue;
    for (Entry* entry = sorted + start; entry < sorted + end; entry++)
      *entry = entryOf((keys[positionOf(*entry)] - low) & ((1ull << dropped) - 1), positionOf(*entry));
    sortInPlace(sorted + start, end - start, spare);
  }
}

template <class Key>
void sortRow(const Bulk& work, const Key* keys, i64* order, Spare& room, Spare& spare, i64 threads) {
  const i64 length = work.space.length, wanted = work.bins;
  Key low = 0;
  int dropped = 0;
  if constexpr (sizeof(Key) == 8) {
    const Span<Key> span(length, [=](i64 i) { return keys[i]; });
    low = span.low, dropped = std::max(0, span.bits() - 32);
  }
  const auto entryAt = [=](i64 i) { return entryOf(sizeof(Key) == 8 ? (keys[i] - low) >> dropped : keys[i], i); };

  Candidates found = {reinterpret_cast<Entry*>(order), length, 0};
  if (wanted == length || length <= SHORT) {
    if (wanted < length) found.entries = room.reserve(length);
    sortInto(found.entries, length, entryAt, spare, threads);
  } else {
    found = narrowDown(length, entryAt, work.firstRank, work.firstRank + wanted - 1, room);
    for (i64 before = length; found.count < before && found.count > 2 * wanted + FEW;) {
      const i64 below = found.below, first = work.firstRank - below;
      before = found.count;
      found = narrowDown(before, Stored{found.entries}, first, first + wanted - 1, room);
      found.below += below;
    }
    sortInPlace(found.entries, found.count, spare);
  }
  if constexpr (sizeof(Key) == 8)
    if (dropped) breakTies(found.entries, found.count, keys, low, dropped, spare);
  const Entry* first = found.entries + work.firstRank - found.below;
  std::transform(first, first + wanted, order, positionOf);
}

template <class Key> void sortRows(const Bulk& work, const Key* keys, i64* order) {
  const i64 rows = work.space.outer, threads = std::min<i64>(threadCount(), threadsFor(work.space.size() * 16));
  // Threads share the rows, or else each row's buckets.
  const bool sharesRows = 2 * rows > threads;
  parallelFor(rows, sharesRows ? threads : 1, [&](i64 begin, i64 end) {
    Spare room, spare;
    for (i64 row = begin; row < end; row++)
      sortRow(work, keys + row * work.space.length, order + row * work.bins, room, spare, sharesRows ? 1 : threads);
  });
}

}  // namespace

void sort(const Bulk& work, const void* keys, i64* order) {
  if (work.bins == 0) return;
  if (work.targetType == "i32") sortRows(work, static_cast<const u32*>(keys), order);
  else sortRows(work, static_cast<const u64*>(keys), order);
}

}  // namespace wb
