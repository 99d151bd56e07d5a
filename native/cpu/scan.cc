// Running sums.
#include "bulk.h"
#include "reducers.h"

namespace wb {
namespace {

template <int N, class T> void scanStrip(const T* in, T* out, i64 length, i64 pitch, i64 columns) {
  reducer::Total<T, N> totals;
  for (int k = 0; k < columns; k++) totals.start(k);
  for (i64 row = 0; row < length; row++, in += pitch, out += pitch)
    for (int k = 0; k < (N == 1 ? 1 : columns); k++) totals.add(k, in[k]), out[k] = T(totals.value(k));
}

}  // namespace

void scan(const Bulk& work, const void* values, void* sums) {
  const Space& space = work.space;
  withType(work.type, [&](auto zero) {
    using T = decltype(zero);
    forEachStrip(space, [&](i64 slab, i64 column, i64 columns) {
      const i64 top = slab * space.length * space.inner + column;
      const auto scanColumns = columns == 1 ? scanStrip<1, T> : scanStrip<STRIP, T>;
      scanColumns(static_cast<const T*>(values) + top, static_cast<T*>(sums) + top, space.length, space.inner, columns);
    });
  });
}

}  // namespace wb
