// Hands bulk work from JavaScript to the routine for its kind.
#include "bulk.h"

#include "../binding.h"

namespace wb {
namespace {

void listPositions(const Bulk& work, const u8* mask, i64* positions) {
  for (i64 i = 0, found = 0, bins = work.bins; found < bins; found += mask[i++]) positions[found] = i;
}

Napi::Value cpuBulkPlan(Call call) {
  const auto work = call[0].As<Napi::Object>();
  const Napi::Value space = work.Get("space");
  return handleOf(call, new Bulk{textOf(work.Get("kind")), textOf(work.Get("type")), textOf(work.Get("targetType")),
                                 {fieldOf(space, "outer"), fieldOf(space, "length"), fieldOf(space, "inner")},
                                 flagOf(work, "sharesTargets"), fieldOf(work, "bins"), fieldOf(work, "firstRank")});
}

void cpuBulkRun(Call call) {
  const Bulk& work = objectOf<Bulk>(call[0]);
  const f64* arguments = static_cast<const f64*>(bytesOf(call[1]).data);
  const auto address = [&](int slot) { return reinterpret_cast<void*>(u64(arguments[slot])); };
  void* const first = address(0);
  i64* const integers = static_cast<i64*>(address(1));
  if (work.kind == "scan") scan(work, first, address(1));
  else if (work.kind == "scatterAdd") scatterAdd(work, first, address(1), address(2));
  else if (work.kind == "positions") listPositions(work, static_cast<u8*>(first), integers);
  else if (work.kind == "sort") sort(work, first, integers);
  else if (work.kind == "count") count(work, first, integers);
  else lastWriter(work, first, integers);
}

}  // namespace

void exposeBulk(Napi::Object exports) {
  expose(exports, "cpuBulkPlan", cpuBulkPlan);
  expose(exports, "cpuBulkRun", cpuBulkRun);
}

}  // namespace wb
