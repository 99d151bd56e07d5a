// The CPU's forms of the work that cannot be fused. See Bulk in kernel/engine/work.ts.
#pragma once
#include <algorithm>
#include <string>

#include "threads.h"
#include "types.h"

namespace wb {

struct Space {
  i64 outer, length, inner;
  i64 size() const { return outer * length * inner; }
};

struct Bulk {
  std::string kind, type, targetType;
  Space space;
  bool sharesTargets;
  i64 bins, firstRank;
};

void scan(const Bulk& work, const void* values, void* sums);
void sort(const Bulk& work, const void* keys, i64* order);
void count(const Bulk& work, const void* targets, i64* counts);
void lastWriter(const Bulk& work, const void* targets, i64* writers);
void scatterAdd(const Bulk& work, const void* targets, const void* source, void* sums);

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

}  // namespace wb
