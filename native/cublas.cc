// Matrix products through cuBLASLt, loaded at run time. Prototypes and constants follow cublasLt.h of CUDA 13.0.
#include <memory>

#include "product.h"

namespace wb {
namespace {

using Handle = void*;
enum { R_32F = 0, R_64F = 1, R_16F = 2, R_16BF = 14 };
enum { COMPUTE_32F = 68, COMPUTE_64F = 70, COMPUTE_TF32 = 77 };
enum { TRANSA = 3, TRANSB = 4, BATCH_COUNT = 5, BATCH_OFFSET = 6 };
enum { MAX_WORKSPACE = 1, REDUCTION_MASK = 3, ALIGNMENT_A = 5, ALIGNMENT_B = 6, REDUCE_IN_COMPUTE_TYPE = 2 };

struct Heuristic {
  uint64_t algorithm[8];
  size_t workspaceBytes;
  int state;
  float waves;
  int reserved[4];
};

#define WB_CUBLAS_FUNCTIONS(X) \
  X(Create, Handle*) \
  X(MatmulDescCreate, Handle*, int, int) \
  X(MatmulDescDestroy, Handle) \
  X(MatmulDescSetAttribute, Handle, int, const void*, size_t) \
  X(MatrixLayoutCreate, Handle*, int, uint64_t, uint64_t, int64_t) \
  X(MatrixLayoutDestroy, Handle) \
  X(MatrixLayoutSetAttribute, Handle, int, const void*, size_t) \
  X(MatmulPreferenceCreate, Handle*) \
  X(MatmulPreferenceDestroy, Handle) \
  X(MatmulPreferenceSetAttribute, Handle, int, const void*, size_t) \
  X(MatmulAlgoGetHeuristic, Handle, Handle, Handle, Handle, Handle, Handle, Handle, int, Heuristic*, int*) \
  X(Matmul, Handle, Handle, const void*, const void*, Handle, const void*, Handle, const void*, const void*, Handle, \
    void*, Handle, const void*, void*, size_t, Handle)

#define WB_DECLARE(name, ...) int (*lt##name)(__VA_ARGS__);
WB_CUBLAS_FUNCTIONS(WB_DECLARE)
const char* (*statusName)(int);
Handle library;

void check(int status) {
  if (status) throw std::runtime_error(std::string("cuBLASLt: ") + statusName(status));
}

using Owned = std::unique_ptr<void, int (*)(Handle)>;

template <class... Parameters, class... Arguments>
Owned create(int (*make)(Handle*, Parameters...), int (*destroy)(Handle), Arguments... arguments) {
  Handle made;
  check(make(&made, arguments...));
  return Owned(made, destroy);
}

template <class T> void set(int (*setter)(Handle, int, const void*, size_t), const Owned& owner, int attribute, T value) {
  check(setter(owner.get(), attribute, &value, sizeof value));
}

Owned layoutOf(int type, int64_t rows, int64_t columns, int64_t leading, int64_t batch, int64_t batchStride) {
  Owned layout = create(ltMatrixLayoutCreate, ltMatrixLayoutDestroy, type, rows, columns, leading);
  set(ltMatrixLayoutSetAttribute, layout, BATCH_COUNT, int32_t(batch));
  set(ltMatrixLayoutSetAttribute, layout, BATCH_OFFSET, batchStride);
  return layout;
}

// cuBLAS is column-major, where a row-major matrix reads as its transpose.
Owned layoutOf(int type, int64_t rows, int64_t columns, const Operand& operand, int64_t batch) {
  if (!operand.transposed) std::swap(rows, columns);
  return layoutOf(type, rows, columns, operand.leading, batch, operand.batchStride);
}

struct Plan {
  bool isDouble;
  Owned operation, left, right, result;
  Heuristic chosen;
};

void cublasLoad(Call call) {
  const Library lt(textOf(call[0]));
#define WB_BIND(name, ...) lt.bind(lt##name, "cublasLt" #name);
  WB_CUBLAS_FUNCTIONS(WB_BIND)
  lt.bind(statusName, "cublasLtGetStatusName");
  check(ltCreate(&library));
}

// Computes the transposed result as right' * left', so the operands change places.
Napi::Value cublasPlan(Call call) {
  const Product p(call[0].As<Napi::Object>());
  const int type = p.dtype == "float32" ? R_32F : p.dtype == "float64" ? R_64F : p.dtype == "float16" ? R_16F : R_16BF;
  const int compute = type == R_64F ? COMPUTE_64F : type == R_32F && flagOf(call[0], "tf32") ? COMPUTE_TF32 : COMPUTE_32F;
  std::unique_ptr<Plan> plan(new Plan{
      type == R_64F, create(ltMatmulDescCreate, ltMatmulDescDestroy, compute, type == R_64F ? R_64F : R_32F),
      layoutOf(type, p.rows, p.depth, p.left, p.batch), layoutOf(type, p.depth, p.columns, p.right, p.batch),
      layoutOf(type, p.columns, p.rows, p.columns, p.batch, p.rows * p.columns), {}});
  set(ltMatmulDescSetAttribute, plan->operation, TRANSA, int32_t(p.right.transposed));
  set(ltMatmulDescSetAttribute, plan->operation, TRANSB, int32_t(p.left.transposed));

  const Owned preference = create(ltMatmulPreferenceCreate, ltMatmulPreferenceDestroy);
  set(ltMatmulPreferenceSetAttribute, preference, MAX_WORKSPACE, uint64_t(fieldOf(call[1], "workspaceBytes")));
  // The other schemes would sum a half type's partial products in that half type.
  set(ltMatmulPreferenceSetAttribute, preference, REDUCTION_MASK, uint32_t(REDUCE_IN_COMPUTE_TYPE));
  set(ltMatmulPreferenceSetAttribute, preference, ALIGNMENT_A, uint32_t(fieldOf(call[1], "rightAlignment")));
  set(ltMatmulPreferenceSetAttribute, preference, ALIGNMENT_B, uint32_t(fieldOf(call[1], "leftAlignment")));
  int found = 0;
  check(ltMatmulAlgoGetHeuristic(library, plan->operation.get(), plan->right.get(), plan->left.get(), plan->result.get(),
                                 plan->result.get(), preference.get(), 1, &plan->chosen, &found));
  if (!found) throw std::runtime_error("cuBLASLt has no algorithm for this product");
  auto planned = Napi::Object::New(call.Env());
  planned.Set("workspaceBytes", double(plan->chosen.workspaceBytes));
  // A queued product may outlive the handle.
  planned.Set("plan", handleOf(call, new std::shared_ptr<Plan>(std::move(plan))));
  return planned;
}

void cublasRun(Call call) {
  enqueue([plan = objectOf<std::shared_ptr<Plan>>(call[0]), left = addressOf(call[1]), right = addressOf(call[2]),
           result = addressOf(call[3]), workspace = addressOf(call[4])](void* stream) {
    static const float floats[] = {1, 0};
    static const double doubles[] = {1, 0};
    const void* one = plan->isDouble ? static_cast<const void*>(doubles) : floats;
    const void* zero = plan->isDouble ? static_cast<const void*>(doubles + 1) : floats + 1;
    check(ltMatmul(library, plan->operation.get(), one, right, plan->right.get(), left, plan->left.get(), zero, result,
                   plan->result.get(), result, plan->result.get(), plan->chosen.algorithm, workspace,
                   plan->chosen.workspaceBytes, stream));
  });
}

}  // namespace

void exposeCublas(Napi::Object exports) {
  expose(exports, "cublasLoad", cublasLoad);
  expose(exports, "cublasPlan", cublasPlan);
  expose(exports, "cublasRun", cublasRun);
}

}  // namespace wb
