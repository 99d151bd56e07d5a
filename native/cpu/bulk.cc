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

// See Bulk in kernel/engine/work.ts.
struct Bulk {
  std::string kind, type, targetType;
  Space space;
  bool sharesTargets;
  i64 bins, firstRank;
  explicit Bulk(Napi::Object value)
      : kind(textOf(value.Get("kind"))), type(textOf(value.Get("type"))), targetType(textOf(value.Get("targetType"))),
        space(value.Get("space")), sharesTargets(flagOf(value, "sharesTargets")), bins(fieldOf(value, "bins")),
        firstRank(fieldOf(value, "firstRank")) {}
};

template <class Visit> void withType(const std::string& type, Visit visit) {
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

template <class T> void scan(const Space& space, const T* in, T* out) {
  forEachStrip(space, [&](i64 slab, i64 column, i64 columns) {
    const i64 top = slab * space.length * space.inner + column;
    (columns == 1 ? scanStrip<1, T> : scanStrip<STRIP, T>)(in + top, out + top, space.length, space.inner, columns);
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

template <class Key> void sortRows(const Bulk& work, const Key* keys, i64* order) {
  const Space& space = work.space;
  const i64 length = space.length;
  parallelFor(space.outer, threadsFor(space.size() * 16), [&](i64 begin, i64 end) {
    const std::unique_ptr<Entry<Key>[]> entries(new Entry<Key>[2 * length]);
    for (i64 row = begin; row < end; row++) {
      Entry<Key>* sorted = entries.get();
      for (i64 i = 0; i < length; i++) sorted[i] = {keys[row * length + i], u32(i)};
      if (length > 64) sorted = sortByDigits(sorted, sorted + length, length, length > 4096 ? 11 : 8);
      else std::sort(sorted, sorted + length, [](auto a, auto b) { return a.key != b.key ? a.key < b.key : a.position < b.position; });
      for (i64 i = 0; i < work.bins; i++) order[row * work.bins + i] = sorted[work.firstRank + i].position;
    }
  });
}

// Calls `update(cell, element, r)` on each element's bin, in order of r, and then stores `valueOf` each cell.
template <class Cell, class Target, class T, class Update, class ValueOf>
void intoBins(const Bulk& work, const Target* targets, T* result, Update update, ValueOf valueOf) {
  const Space& space = work.space;
  forEachStrip(space, [&](i64 slab, i64 column, i64 columns) {
    std::vector<Cell> cells(work.bins * columns);
    for (i64 row = 0; row < space.length; row++) {
      const i64 first = (slab * space.length + row) * space.inner + column;
      for (i64 k = 0; k < columns; k++) update(cells[targets[work.sharesTargets ? row : first + k] * columns + k], first + k, row);
    }
    for (i64 bin = 0; bin < work.bins; bin++)
      for (i64 k = 0; k < columns; k++) result[(slab * work.bins + bin) * space.inner + column + k] = valueOf(cells[bin * columns + k]);
  });
}

template <class Target> void scatter(const Bulk& work, const Target* targets, void* second, void* third) {
  const auto itself = [](i64 cell) { return cell; };
  if (work.kind == "count") return intoBins<i64>(work, targets, static_cast<i64*>(second), [](i64& cell, i64, i64) { cell++; }, itself);
  if (work.kind == "lastWriter")
    return intoBins<i64>(work, targets, static_cast<i64*>(second), [](i64& cell, i64, i64 row) { cell = row + 1; }, itself);
  withType(work.type, [&](auto zero) {
    using T = decltype(zero);
    using Total = reducer::Total<T, 1>;
    const T* source = static_cast<T*>(second);
    intoBins<Total>(work, targets, static_cast<T*>(third), [=](Total& total, i64 element, i64) { total.add(0, source[element]); },
                    [](const Total& total) { return T(total.value(0)); });
  });
}

void listPositions(const Bulk& work, const u8* mask, i64* positions) {
  for (i64 i = 0, found = 0; found < work.bins; found += mask[i++]) positions[found] = i;
}

Napi::Value cpuBulkPlan(Call call) { return handleOf(call, new Bulk(call[0].As<Napi::Object>())); }

void cpuBulkRun(Call call) {
  const Bulk& work = objectOf<Bulk>(call[0]);
  const f64* arguments = static_cast<const f64*>(bytesOf(call[1]).data);
  const auto address = [&](int slot) { return reinterpret_cast<void*>(u64(arguments[slot])); };
  void *const first = address(0), *const second = address(1);
  const bool isNarrow = work.targetType == "i32";
  if (work.kind == "scan")
    withType(work.type, [&](auto zero) { scan(work.space, static_cast<decltype(zero)*>(first), static_cast<decltype(zero)*>(second)); });
  else if (work.kind == "positions") listPositions(work, static_cast<u8*>(first), static_cast<i64*>(second));
  else if (work.kind == "sort" && isNarrow) sortRows(work, static_cast<u32*>(first), static_cast<i64*>(second));
  else if (work.kind == "sort") sortRows(work, static_cast<u64*>(first), static_cast<i64*>(second));
  else if (isNarrow) scatter(work, static_cast<i32*>(first), second, address(2));
  else scatter(work, static_cast<i64*>(first), second, address(2));
}

}  // namespace

void exposeBulk(Napi::Object exports) {
  expose(exports, "cpuBulkPlan", cpuBulkPlan);
  expose(exports, "cpuBulkRun", cpuBulkRun);
}

}  // namespace wb
