// Counting, and writing or adding into bins.
#include <mutex>
#include <numeric>
#include <vector>

#include "bulk.h"
#include "reducers.h"

namespace wb {
namespace {

template <class Visit> void withTargets(const Bulk& work, const void* targets, Visit visit) {
  if (work.targetType == "i32") visit(static_cast<const i32*>(targets));
  else visit(static_cast<const i64*>(targets));
}

// Some rows of some of a slab's columns.
struct Patch {
  i64 slab, column, columns, firstRow, endRow;
};

// Calls `update(cell, element, r)` on each element's bin, in order of r. The bins' rows of cells lie `pitch` apart.
template <class Target, class Cell, class Update>
void intoCells(const Bulk& work, const Target* targets, Patch patch, Cell* cells, i64 pitch, Update update) {
  const i64 inner = work.space.inner, top = patch.slab * work.space.length * inner + patch.column;
  const bool sharesTargets = work.sharesTargets;
  if (inner == 1) {
    if (!sharesTargets) targets += top;
    for (i64 row = patch.firstRow; row < patch.endRow; row++) update(cells[targets[row]], top + row, row);
    return;
  }
  for (i64 row = patch.firstRow; row < patch.endRow; row++)
    for (i64 k = 0, element = top + row * inner; k < patch.columns; k++, element++)
      update(cells[targets[sharesTargets ? row : element] * pitch + k], element, row);
}

// For whole numbers, which `merge` may put together in any order.
template <class Update, class Merge>
void tally(const Bulk& work, const void* anyTargets, i64* result, Update update, Merge merge) {
  const i64 bins = work.bins, length = work.space.length, inner = work.space.inner;
  withTargets(work, anyTargets, [&](auto targets) {
    // Threads can share one long row if bins of their own cost little beside it.
    const i64 parts = std::min<i64>({threadsFor(length), threadCount(), length / (8 * bins + 1)});
    if (work.space.size() > length || parts <= 1)
      return forEachStrip(work.space, [&](i64 slab, i64 column, i64 columns) {
        i64* cells = result + slab * bins * inner + column;
        if (columns == inner) std::fill_n(cells, bins * inner, 0);
        else
          for (i64 bin = 0; bin < bins; bin++) std::fill_n(cells + bin * inner, columns, 0);
        intoCells(work, targets, {slab, column, columns, 0, length}, cells, inner, update);
      });
    std::fill_n(result, bins, 0);
    std::mutex merging;
    parallelFor(parts, parts, [&](i64 begin, i64 end) {
      std::vector<i64> cells(bins);
      intoCells(work, targets, {0, 0, 1, length * begin / parts, length * end / parts}, cells.data(), 1, update);
      const std::lock_guard lock(merging);
      std::transform(result, result + bins, cells.begin(), result, merge);
    });
  });
}

template <class Target, class T> void addElements(const Bulk& work, const Target* targets, const T* source, T* sums) {
  using Total = reducer::Total<T, 1>;
  const i64 bins = work.bins, inner = work.space.inner;
  forEachStrip(work.space, [&](i64 slab, i64 column, i64 columns) {
    std::vector<Total> cells(bins * columns);
    intoCells(work, targets, {slab, column, columns, 0, work.space.length}, cells.data(), columns,
              [=](Total& total, i64 element, i64) { total.add(0, source[element]); });
    T* out = sums + slab * bins * inner + column;
    const auto valueOf = [](const Total& total) { return T(total.value(0)); };
    if (columns == inner) std::transform(cells.begin(), cells.end(), out, valueOf);
    else
      for (i64 bin = 0; bin < bins; bin++)
        std::transform(cells.data() + bin * columns, cells.data() + (bin + 1) * columns, out + bin * inner, valueOf);
  });
}

// From this width on, listing each bin's rows costs little beside adding them.
constexpr i64 WIDE_ROW = 16;

// Whole rows go to one target, as in an embedding's gradient. Going bin by bin needs no table of wide totals.
template <class Target, class T> void addRows(const Bulk& work, const Target* targets, const T* source, T* sums) {
  const i64 bins = work.bins, length = work.space.length, inner = work.space.inner;
  std::vector<u32> starts(bins + 1), rows(length);
  for (i64 row = 0; row < length; row++) starts[targets[row]]++;
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (i64 row = length - 1; row >= 0; row--) rows[--starts[targets[row]]] = row;

  const auto addBin = [&](const T* slab, const u32* first, const u32* end, T* out) {
    // Adding to zero turns -0 into 0, as a total would.
    const auto alone = [](T x) { return x + 0; };
    if (end - first == 1) std::transform(slab + *first * inner, slab + (*first + 1) * inner, out, alone);
    else if (first == end) std::fill_n(out, inner, 0);
    else
      for (i64 column = 0; column < inner; column += STRIP) {
        const int columns = std::min(STRIP, inner - column);
        reducer::Total<T, STRIP> totals;
        for (int k = 0; k < columns; k++) totals.start(k);
        for (const u32* row = first; row < end; row++)
          for (int k = 0; k < columns; k++) totals.add(k, slab[*row * inner + column + k]);
        for (int k = 0; k < columns; k++) out[column + k] = T(totals.value(k));
      }
  };
  const i64 jobs = work.space.outer * bins;
  parallelFor(jobs, threadsFor(work.space.size() + jobs * inner), [&](i64 begin, i64 end) {
    for (i64 job = begin; job < end; job++) {
      const u32* start = &starts[job % bins];
      addBin(source + job / bins * length * inner, rows.data() + start[0], rows.data() + start[1], sums + job * inner);
    }
  });
}

}  // namespace

void count(const Bulk& work, const void* targets, i64* counts) {
  tally(work, targets, counts, [](i64& cell, i64, i64) { cell++; }, std::plus<i64>());
}

void lastWriter(const Bulk& work, const void* targets, i64* writers) {
  const auto later = [](i64 a, i64 b) { return std::max(a, b); };
  tally(work, targets, writers, [](i64& cell, i64, i64 row) { cell = row + 1; }, later);
}

void scatterAdd(const Bulk& work, const void* anyTargets, const void* source, void* sums) {
  withTargets(work, anyTargets, [&](auto targets) {
    withType(work.type, [&](auto zero) {
      using T = decltype(zero);
      const T* values = static_cast<const T*>(source);
      if (work.sharesTargets && work.space.inner >= WIDE_ROW) addRows(work, targets, values, static_cast<T*>(sums));
      else addElements(work, targets, values, static_cast<T*>(sums));
    });
  });
}

}  // namespace wb
