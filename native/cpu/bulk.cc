// The CPU's forms of the work that cannot be fused: running sums, sorting and scattering.
#include <algorithm>
#include <cstring>
#include <memory>
#include <numeric>
#include <vector>

#include "../binding.h"
#include "reducers.h"
#include "threads.h"

namespace wb {
namespace {

struct Space {
  i64 outer, length, inner;
  explicit Space(Napi::Value value)
      : outer(fieldOf(value, "outer")), length(fieldOf(value, "length")), inner(fieldOf(value, "inner")) {}
  i64 size() const { return outer * length * inner; }
};

template <class Visit> void withType(Napi::Value name, Visit visit) {
  const std::string type = textOf(name);
  if (type == "f32") visit(f32());
  else if (type == "f64") visit(f64());
  else visit(i64());
}

constexpr i64 STRIP = 256;

// Calls `visit(slab, first column, columns)` for strips narrow enough that their totals stay in the cache.
template <class Visit> void forEachStrip(const Space& space, Visit visit) {
  const i64 strips = (space.inner + STRIP - 1) / STRIP;
  parallelFor(space.outer * strips, threadsFor(space.size()), [&](i64 begin, i64 end) {
    for (i64 job = begin; job < end; job++) {
      const i64 column = job % strips * STRIP;
      visit(job / strips, column, std::min(STRIP, space.inner - column));
    }
  });
}

template <int N, class T> void scanStrip(const T* in, T* out, i64 length, i64 pitch, i64 columns) {
  reducer::Total<T, N> totals;
  for (int k = 0; k < columns; k++) totals.start(k);
  for (i64 row = 0; row < length; row++, in += pitch, out += pitch)
    for (int k = 0; k < (N == 1 ? 1 : columns); k++) totals.add(k, in[k]), out[k] = T(totals.value(k));
}

void cpuScan(Call call) {
  const Space space(call[0]);
  withType(call[1], [&](auto zero) {
    using T = decltype(zero);
    const T* in = addressOf<T>(call[2]);
    T* out = addressOf<T>(call[3]);
    forEachStrip(space, [&](i64 slab, i64 column, i64 columns) {
      const i64 top = slab * space.length * space.inner + column;
      (columns == 1 ? scanStrip<1, T> : scanStrip<STRIP, T>)(in + top, out + top, space.length, space.inner, columns);
    });
  });
}

template <class Key> struct Entry {
  Key key;
  u32 position;
};

// A stable radix sort from the lowest digit; returns whichever array ends up holding the result.
template <class Key> Entry<Key>* sortByDigits(Entry<Key>* from, Entry<Key>* to, i64 length, int bits) {
  std::vector<u32> places(size_t(1) << bits);
  const Key mask = Key(places.size() - 1);
  for (unsigned shift = 0; shift < 8 * sizeof(Key); shift += bits) {
    std::fill(places.begin(), places.end(), 0);
    for (i64 i = 0; i < length; i++) places[from[i].key >> shift & mask]++;
    if (places[from[0].key >> shift & mask] == length) continue;
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0u);
    for (i64 i = 0; i < length; i++) to[places[from[i].key >> shift & mask]++] = from[i];
    std::swap(from, to);
  }
  return from;
}

template <class Key> void sortRows(const Space& space, const Key* keys, i64* order) {
  const i64 length = space.length;
  parallelFor(space.outer, threadsFor(space.size() * 16), [&](i64 begin, i64 end) {
    const std::unique_ptr<Entry<Key>[]> entries(new Entry<Key>[2 * length]);
    for (i64 row = begin; row < end; row++) {
      Entry<Key>* sorted = entries.get();
      for (i64 i = 0; i < length; i++) sorted[i] = {keys[row * length + i], u32(i)};
      if (length > 64) sorted = sortByDigits(sorted, sorted + length, length, length > 4096 ? 11 : 8);
      else std::sort(sorted, sorted + length, [](auto a, auto b) { return a.key != b.key ? a.key < b.key : a.position < b.position; });
      for (i64 i = 0; i < length; i++) order[row * length + i] = sorted[i].position;
    }
  });
}

void cpuSort(Call call) {
  const Space space(call[0]);
  if (textOf(call[1]) == "i32") sortRows(space, addressOf<u32>(call[2]), addressOf<i64>(call[3]));
  else sortRows(space, addressOf<u64>(call[2]), addressOf<i64>(call[3]));
}

// Adds source[o, r, i] into result[o, targets[r], i], in order of r.
void cpuScatterAdd(Call call) {
  const Space space(call[0]);
  const i64 bins = integerOf(call[2]), *targets = addressOf<i64>(call[3]);
  withType(call[1], [&](auto zero) {
    using T = decltype(zero);
    const T* source = addressOf<T>(call[4]);
    T* result = addressOf<T>(call[5]);
    forEachStrip(space, [&](i64 slab, i64 column, i64 columns) {
      std::vector<reducer::Total<T, 1>> totals(bins * columns);
      for (i64 row = 0; row < space.length; row++) {
        const T* values = source + (slab * space.length + row) * space.inner + column;
        for (i64 k = 0; k < columns; k++) totals[targets[row] * columns + k].add(0, values[k]);
      }
      for (i64 bin = 0; bin < bins; bin++)
        for (i64 k = 0; k < columns; k++) result[(slab * bins + bin) * space.inner + column + k] = T(totals[bin * columns + k].value(0));
    });
  });
}

// For each bin, one more than the last position that names it, or 0.
void cpuLastWriter(Call call) {
  const i64 count = integerOf(call[0]), bins = integerOf(call[1]), *targets = addressOf<i64>(call[2]);
  i64* result = addressOf<i64>(call[3]);
  std::fill_n(result, bins, 0);
  for (i64 i = 0; i < count; i++) result[targets[i]] = i + 1;
}

}  // namespace

void exposeBulk(Napi::Object exports) {
  expose(exports, "cpuScan", cpuScan);
  expose(exports, "cpuSort", cpuSort);
  expose(exports, "cpuScatterAdd", cpuScatterAdd);
  expose(exports, "cpuLastWriter", cpuLastWriter);
}

}  // namespace wb
