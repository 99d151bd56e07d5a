// Runs any fused kernel from a list of instructions, so that its first results need not wait for the compiler. It
// calls the same ops and reducers as the compiled kernel, in the order of rows.h and columns.h, and so gives its bits.
// kernel/engine/cuda/interpreter/ writes the jobs, and has the same constants.
#pragma once
#include "fault.h"
#include "merge.h"
#include "reducers.h"

namespace wb::interpreter {

// The registers fit the 1 KB of stack that a thread has anyway, and the job the 4 KB that any launch may pass.
constexpr int REGISTERS = 104, WORDS = 496, FIELD_BITS = 10, MOST_THREADS = 1024;

// These registers hold the thread's place.
enum { ROW, FLAT };
// Codes from COMPUTE on are compute()'s.
enum Code { LOCATE, REPORT, POST, COMPUTE };
// Who runs a pass's instructions: each thread of a row once, its first alone, or each thread for each of its elements.
enum Kind { ONCE, LEAD, SWEEP, REDUCE };
enum Action { START, ADD, SETTLE, MERGE, FINISH };

struct alignas(8) State { u32 words[8]; };

struct Pass {
  i64 kind, begin, end;
  // For REDUCE: its code, its operands, its result's register, and where in the scratch its parts go.
  i64 reducer, term, setting, result, firstPart;
};

struct Job {
  // A row is all that reduces to one result. Its elements are `inner` apart.
  i64 rows, length, inner;
  // A row's lanes take turns at `run` elements, then merge within each `group`, then across them.
  i64 lanes, run, group;
  // A row has `parts` segments. A block does `cluster` of them. If that is not all, a second launch merges them.
  i64 parts, segment, cluster, isSecond;
  i64 firstPass, passes;
  State* scratch;
  Fault* fault;
  Mailbox mailbox;
  u64 words[WORDS];
};

// Generated from the lists in scalar.h and reducers.h.
WB_INLINE u64 compute(int code, u64 a, u64 b, u64 c);
__device__ __noinline__ u64 reduce(int code, Action action, State& state, const State& other, u64 x, i64 at, f64 setting);

template <class T> WB_INLINE T as(u64 bits) { return bitCast<T>(typename Whole<sizeof(T)>::Type(bits)); }
template <class T> WB_INLINE u64 bitsOf(T x) { return bitCast<typename Whole<sizeof(T)>::Type>(x); }

template <class Stored> WB_INLINE u64 readAt(u64 data, u64 index) { return bitsOf(widen(reinterpret_cast<const Stored*>(data)[i64(index)])); }

template <class Stored> WB_INLINE u64 writeAt(u64 data, u64 index, u64 value) {
  reinterpret_cast<Stored*>(data)[i64(index)] = narrow<Stored>(as<decltype(widen(Stored()))>(value));
  return 0;
}

template <class Reducer> WB_INLINE void settle(Reducer&) {}
template <class T> WB_INLINE void settle(reducer::termSum<T, 1>& terms) { terms.settle(); }

template <class Reducer, class T> WB_INLINE u64 act(Action action, State& state, const State& other, u64 x, i64 at, f64 setting) {
  static_assert(sizeof(Reducer) <= sizeof(State));
  Reducer& own = reinterpret_cast<Reducer&>(state);
  if (action == FINISH) return bitsOf(own.finish(0, at, setting));
  if (action == START) own.start(0);
  else if (action == ADD) own.add(0, as<T>(x), at, setting);
  else if (action == SETTLE) settle(own);
  else own.merge(0, reinterpret_cast<const Reducer&>(other), 0, setting);
  return 0;
}

// A layout is its offset, its rank, and then the size and stride of each axis from the innermost outwards.
WB_INLINE u64 locate(const u64* layout, u32 flat) {
  u64 position = layout[0];
#pragma unroll 1
  for (int axis = 1; axis <= int(layout[1]); axis++) {
    position += flat % u32(layout[2 * axis]) * layout[2 * axis + 1];
    flat /= u32(layout[2 * axis]);
  }
  return position;
}

// An operand names a register or, past those, a word of the job.
WB_INLINE u64 valueOf(const Job& job, const u64* registers, u32 operand) {
  return operand < REGISTERS ? registers[operand] : job.words[operand - REGISTERS];
}

// An instruction's fields are its code, three operands, and its result's register, which REPORT has as a fourth operand.
__device__ __noinline__ void execute(const Job& job, const Pass& pass, u64* registers) {
#pragma unroll 1
  for (int at = pass.begin, end = pass.end; at < end; at++) {
    const u64 instruction = job.words[at];
    const auto field = [=](int index) { return u32(instruction >> index * FIELD_BITS) % (1 << FIELD_BITS); };
    const u32 code = field(0), last = field(4);
    const u64 a = valueOf(job, registers, field(1)), b = valueOf(job, registers, field(2)), c = valueOf(job, registers, field(3));
    if (code >= COMPUTE) registers[last] = compute(code - COMPUTE, a, b, c);
    else if (code == LOCATE) registers[last] = locate(job.words + b, a);
    else if (code == POST) job.mailbox.post(u32(a));
    else if (!as<u8>(valueOf(job, registers, last))) report(job.fault, as<f64>(a), as<f64>(b), as<f64>(c));
  }
}

struct Walk {
  const Job& job;
  u64* registers;
  u32 row, lane, laneStep;
  // The barriers need the threads past the last row too. They run no instructions.
  bool exists;

  WB_INLINE u64 apply(const Pass& pass, Action action, State& state, const State& other, u64 x = 0, i64 at = 0) const {
    return reduce(pass.reducer, action, state, other, x, at, as<f64>(valueOf(job, registers, pass.setting)));
  }

  WB_INLINE void sweep(const Pass& pass, u32 part, State& state) const {
    const u32 length = job.length, inner = job.inner, run = job.run, top = row / inner * length * inner + row % inner;
    const u32 begin = part * u32(job.segment), end = exists ? min(length, begin + u32(job.segment)) : 0;
#pragma unroll 1
    for (u32 first = begin + lane * run; first < end; first += u32(job.lanes) * run) {
#pragma unroll 1
      for (u32 along = first; along < min(end, first + run); along++) {
        registers[FLAT] = top + along * inner;
        execute(job, pass, registers);
        if (pass.kind == REDUCE) apply(pass, ADD, state, state, valueOf(job, registers, pass.term), along);
      }
      if (pass.kind == REDUCE) apply(pass, SETTLE, state, state);
    }
  }

  // Merges each `width` lanes that are `step` apart by halves, and leaves the result in all of them.
  WB_INLINE void halve(const Pass& pass, State& state, u32 width, u32 step) const {
    __shared__ State passed[MOST_THREADS];
    if (width == 1) return;
    const u32 place = lane / step % width;
    State* own = passed + threadIdx.x;
    *own = state;
    __syncthreads();
#pragma unroll 1
    for (u32 gap = width / 2; gap > 0; gap /= 2) {
      if (place < gap) apply(pass, MERGE, *own, own[gap * step * laneStep]);
      __syncthreads();
    }
    state = *(own - place * step * laneStep);
    __syncthreads();
  }

  WB_INLINE void mergeLanes(const Pass& pass, State& state) const {
    halve(pass, state, job.group, 1);
    halve(pass, state, u32(job.lanes) / u32(job.group), job.group);
  }

  WB_INLINE void reduceRow(const Pass& pass) const {
    State* parts = job.scratch + pass.firstPart + row * job.parts;
    State kept = {};
#pragma unroll 1
    for (u32 part = 0; part < job.cluster; part++) {
      State state = {};
      apply(pass, START, state, state);
      if (!job.isSecond) sweep(pass, blockIdx.y + part, state);
      else if (exists)
        for (u32 i = lane; i < job.parts; i += job.lanes) apply(pass, MERGE, state, parts[i]);
      mergeLanes(pass, state);
      if (lane % u32(job.cluster) == part) kept = state;
    }
    halve(pass, kept, job.cluster, 1);
    if (gridDim.y == 1) registers[pass.result] = apply(pass, FINISH, kept, kept, 0, job.length);
    else if (exists && lane == 0) parts[blockIdx.y] = kept;
  }

  WB_INLINE void run(const Pass& pass) const {
    State none;
    if (pass.kind == REDUCE) reduceRow(pass);
    else if (pass.kind == SWEEP)
      for (u32 part = 0; part < job.cluster && !job.isSecond; part++) sweep(pass, blockIdx.y + part, none);
    else if (exists && (pass.kind == ONCE || lane == 0)) execute(job, pass, registers);
  }
};

WB_INLINE void interpret(const Job& job) {
  // Neighbouring threads take neighbouring elements.
  const u32 lanes = job.lanes, rowsInBlock = blockDim.x / lanes;
  const bool isAlong = job.inner == 1;
  const u32 row = blockIdx.x * rowsInBlock + (isAlong ? threadIdx.x / lanes : threadIdx.x % rowsInBlock);
  u64 registers[REGISTERS];
  registers[ROW] = row;
  const Walk walk{job, registers, row, isAlong ? threadIdx.x % lanes : threadIdx.x / rowsInBlock, isAlong ? 1 : rowsInBlock, row < job.rows};
#pragma unroll 1
  for (int i = 0; i < job.passes; i++) walk.run(reinterpret_cast<const Pass*>(job.words + job.firstPass)[i]);
}

}  // namespace wb::interpreter
