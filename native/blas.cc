// Matrix products through OpenBLAS, loaded at run time. It runs on our threads: its own would spin against them.
#include <unistd.h>

#include <algorithm>

#include "cpu/threads.h"
#include "product.h"

namespace wb {
namespace {

enum { ROW_MAJOR = 101, AS_IS = 111, TRANSPOSED = 112 };
constexpr double LEAST_WORK_FOR_A_THREAD = 1 << 18;
// Each tile packs its own strips of both inputs, which a narrower one would not repay.
constexpr int64_t LEAST_SIDE = 64;

template <class T> struct Routines {
  void (*gemm)(int, int, int, int, int, int, T, const T*, int, const T*, int, T, T*, int);
  void (*gemv)(int, int, int, int, T, const T*, int, const T*, int, T, T*, int);
};
Routines<float> singles;
Routines<double> doubles;

void blasLoad(Call call) {
  const Library library(textOf(call[0]));
  const std::string prefix = textOf(call[1]);
  library.bind(singles.gemm, prefix + "cblas_sgemm");
  library.bind(singles.gemv, prefix + "cblas_sgemv");
  library.bind(doubles.gemm, prefix + "cblas_dgemm");
  library.bind(doubles.gemv, prefix + "cblas_dgemv");
  void (*setThreads)(int);
  library.bind(setThreads, prefix + "openblas_set_num_threads");
  setThreads(1);
}

// Multiplies a stored matrix, or its transpose, by a vector. `rows` and `depth` describe the matrix as it is used.
template <class T> void timesVector(const Routines<T>& blas, bool transposed, int rows, int depth, const T* matrix,
                                    int leading, const T* vector, int step, T* out, int outStep) {
  // Some builds scale the output by beta = 0, which would keep a NaN left in recycled memory.
  for (int64_t i = 0; i < rows; i++) out[i * outStep] = 0;
  blas.gemv(ROW_MAJOR, transposed ? TRANSPOSED : AS_IS, transposed ? depth : rows, transposed ? rows : depth, 1, matrix,
            leading, vector, step, 1, out, outStep);
}

template <class T> void multiply(const Routines<T>& blas, const Product& p, const T* left, const T* right, T* result) {
  const double work = double(p.batch) * p.rows * p.columns * p.depth;
  // Cut each result into near-square tiles, about one for each processor. OpenBLAS's order of adding depends on a
  // tile's shape, so this counts the machine's processors, not the threads that may run.
  static const long processors = std::max(1L, sysconf(_SC_NPROCESSORS_CONF));
  const int64_t threads = std::clamp<double>(work / LEAST_WORK_FOR_A_THREAD, 1, processors);
  int64_t down = 1, across = 1;
  while (p.batch * down * across < threads && std::max(p.rows / down, p.columns / across) >= 2 * LEAST_SIDE)
    (p.rows / down >= p.columns / across ? down : across) *= 2;
  const int64_t height = (p.rows + down - 1) / down, width = (p.columns + across - 1) / across;

  parallelFor(p.batch * down * across, threads, [&](int64_t begin, int64_t end) {
    for (int64_t tile = begin; tile < end; tile++) {
      const int64_t matrix = tile / (down * across), top = tile / across % down * height, side = tile % across * width;
      const int rows = std::min(height, p.rows - top), columns = std::min(width, p.columns - side);
      if (rows <= 0 || columns <= 0) continue;
      const T* a = left + matrix * p.left.batchStride + top * (p.left.transposed ? 1 : p.left.leading);
      const T* b = right + matrix * p.right.batchStride + side * (p.right.transposed ? p.right.leading : 1);
      T* c = result + (matrix * p.rows + top) * p.columns + side;
      const auto &l = p.left, &r = p.right;
      if (columns == 1)
        timesVector(blas, l.transposed, rows, p.depth, a, l.leading, b, r.transposed ? 1 : r.leading, c, p.columns);
      else if (rows == 1)
        timesVector(blas, !r.transposed, columns, p.depth, b, r.leading, a, l.transposed ? l.leading : 1, c, 1);
      else
        blas.gemm(ROW_MAJOR, l.transposed ? TRANSPOSED : AS_IS, r.transposed ? TRANSPOSED : AS_IS, rows, columns,
                  p.depth, 1, a, l.leading, b, r.leading, 0, c, p.columns);
    }
  });
}

Napi::Value blasPlan(Call call) { return handleOf(call, new Product(call[0].As<Napi::Object>())); }

void blasRun(Call call) {
  const Product& p = objectOf<Product>(call[0]);
  if (p.dtype == "float64")
    multiply(doubles, p, addressOf<double>(call[1]), addressOf<double>(call[2]), addressOf<double>(call[3]));
  else multiply(singles, p, addressOf<float>(call[1]), addressOf<float>(call[2]), addressOf<float>(call[3]));
}

}  // namespace

void exposeBlas(Napi::Object exports) {
  expose(exports, "blasLoad", blasLoad);
  expose(exports, "blasPlan", blasPlan);
  expose(exports, "blasRun", blasRun);
}

}  // namespace wb
