// Every CPU loop by name. This file is built once for each instruction set, so it must share no inline function
// with the rest of the addon: the linker could hand the others a copy that their processor cannot run.
#include "elementwise.h"
#include "moves.h"
#include "random.h"
#include "reductions.h"

namespace wb {
namespace {

#define WB_OP(name) \
  struct name##Op { \
    template <class... T> static WB_INLINE auto of(T... x) { return scalar::name(x...); } \
  };
WB_FLOAT_UNARY(WB_OP) WB_ANY_UNARY(WB_OP) WB_FLOAT_BINARY(WB_OP) WB_INTEGER_BINARY(WB_OP) WB_ANY_BINARY(WB_OP)
WB_OP(topBits)

template <class To> struct CastOp {
  template <class From> static WB_INLINE To of(From x) { return convert<To>(x); }
};

#define WB_FLOATS(X, name) X(name, f32) X(name, f64)
#define WB_INTEGERS(X, name) X(name, i32) X(name, i64)
#define WB_ALL(X, name) WB_FLOATS(X, name) WB_INTEGERS(X, name) X(name, u8)
#define WB_HALVES(X, name) X(name, f16) X(name, bf16)
#define WB_SIZES(X, name) X(name, u8) X(name, u16) X(name, u32) X(name, u64)

#define UNARY(name, T) {#name " " #T, unary<name##Op, T>},
#define BINARY(name, T) {#name " " #T, binary<name##Op, T>},
#define CAST(To, T) {"cast " #To " " #T, unary<CastOp<To>, T>},
#define TYPED(name, T) {#name " " #T, name<T>},
#define TABULATED(name, T) {"tabulate " #name " " #T, tabulate<name<T>>},
#define INDEXED(name, T) {#name " " #T " i32", name<T, i32>}, {#name " " #T " i64", name<T, i64>},
#define CHOOSE(name, T) {"choose " #name " " #T, choose<name##Op, T>},
#define STAGE(stage, name, T) {#stage " " #name " " #T, Reduction<reducer::name<T, LANES>, T>::stage},
#define REDUCER(name, T) STAGE(whole, name, T) STAGE(start, name, T) STAGE(add, name, T) STAGE(finish, name, T)

#define FLOAT_UNARY(name) WB_FLOATS(UNARY, name)
#define ANY_UNARY(name) WB_ALL(UNARY, name)
#define FLOAT_BINARY(name) WB_FLOATS(BINARY, name)
#define INTEGER_BINARY(name) WB_INTEGERS(BINARY, name)
#define ANY_BINARY(name) WB_ALL(BINARY, name)
#define CHOICE(name) WB_FLOATS(CHOOSE, name) WB_INTEGERS(CHOOSE, name)
#define ANY_REDUCER(name) WB_ALL(REDUCER, name)
#define WIDE_REDUCER(name) WB_FLOATS(REDUCER, name) REDUCER(name, i64)
#define FLOAT_REDUCER(name) WB_FLOATS(REDUCER, name)
#define FLOAT32_REDUCER(name) REDUCER(name, f32)
#define FLOAT64_REDUCER(name) REDUCER(name, f64)

const struct {
  const char* name;
  Loop loop;
} loops[] = {
    WB_FLOAT_UNARY(FLOAT_UNARY) WB_ANY_UNARY(ANY_UNARY)
    WB_FLOAT_BINARY(FLOAT_BINARY) WB_INTEGER_BINARY(INTEGER_BINARY) WB_ANY_BINARY(ANY_BINARY)
    WB_HALVES(TYPED, widenHalves) WB_HALVES(TYPED, narrowToHalves) BINARY(topBits, i32)
    WB_ALL(CAST, f32) WB_ALL(CAST, f64) WB_ALL(CAST, i32) WB_ALL(CAST, i64) WB_ALL(CAST, u8)
    WB_SIZES(TYPED, where) CHOICE(eq) CHOICE(ne) CHOICE(lt) CHOICE(le)
    WB_ALL(TYPED, constant) WB_ALL(TYPED, check) WB_INTEGERS(TYPED, checkRange)
    WB_SIZES(TYPED, spread) WB_SIZES(TYPED, repeat) WB_SIZES(TYPED, recall)
    WB_SIZES(TYPED, load) WB_SIZES(TYPED, loadInOrder) WB_SIZES(TYPED, loadHeads) WB_SIZES(TYPED, loadTransposed)
    WB_SIZES(TYPED, store) WB_SIZES(TYPED, storePastCache) WB_SIZES(INDEXED, gather) WB_SIZES(INDEXED, gatherRuns)
    WB_SIZES(TABULATED, load) WB_INTEGERS(TABULATED, iota) WB_SIZES(TYPED, lookUp)
    WB_INTEGERS(TYPED, iota) {"random i32", random},
    WB_ANY_REDUCERS(ANY_REDUCER) WB_WIDE_REDUCERS(WIDE_REDUCER) WB_FLOAT_REDUCERS(FLOAT_REDUCER)
    WB_FLOAT32_REDUCERS(FLOAT32_REDUCER) WB_FLOAT64_REDUCERS(FLOAT64_REDUCER)
    STAGE(addProducts, sum, f32) STAGE(addProducts, mean, f32)
};

}  // namespace

Loop WB_FIND_LOOP(const char* name) {
  for (const auto& entry : loops)
    if (__builtin_strcmp(entry.name, name) == 0) return entry.loop;
  return nullptr;
}

}  // namespace wb
