// A batch of row-major matrix products, as kernel/engine/work.ts describes it.
#pragma once
#include "binding.h"

namespace wb {

struct Operand {
  bool transposed;
  int64_t leading, batchStride;
  explicit Operand(Napi::Value value)
      : transposed(flagOf(value, "transposed")), leading(fieldOf(value, "leading")), batchStride(fieldOf(value, "batchStride")) {}
};

struct Product {
  std::string dtype;
  int64_t batch, rows, columns, depth;
  Operand left, right;
  explicit Product(Napi::Object value)
      : dtype(textOf(value.Get("dtype"))), batch(fieldOf(value, "batch")), rows(fieldOf(value, "rows")),
        columns(fieldOf(value, "columns")), depth(fieldOf(value, "depth")), left(value.Get("left")), right(value.Get("right")) {}
};

}  // namespace wb
