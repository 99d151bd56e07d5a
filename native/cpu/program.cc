// Runs a fused kernel tile by tile. kernel/engine/cpu/ writes the steps and chooses how the work is cut.
#include <algorithm>
#include <atomic>
#include <memory>
#include <vector>

#include "../binding.h"
#include "step.h"
#include "threads.h"

namespace wb {
namespace {

using FindLoop = Loop (*)(const char*);
FindLoop findLoop = findPortableLoop;

// Naming the widest set lets tests run the narrower loops on a processor that has wider ones.
Napi::Value cpuOpen(Call call) {
  setThreadCount(integerOf(call[0]));
  [[maybe_unused]] const std::string widest = textOf(call[1]);
  const char* chosen = "portable";
#ifdef __x86_64__
#define HAS(feature) __builtin_cpu_supports(feature)
  if (widest != "portable" && HAS("avx2") && HAS("fma") && HAS("bmi2") && HAS("f16c")) {
    findLoop = findAvx2Loop, chosen = "avx2";
    if (widest != "avx2" && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl"))
      findLoop = findAvx512Loop, chosen = "avx512";
  }
#endif
  return Napi::String::New(call.Env(), chosen);
}

template <class Visit> void forEachItem(Napi::Value object, const char* name, Visit visit) {
  const auto array = object.As<Napi::Object>().Get(name).As<Napi::Array>();
  for (uint32_t i = 0; i < array.Length(); i++) visit(array.Get(i), i);
}

Step stepOf(Napi::Value value) {
  const std::string name = textOf(value.As<Napi::Object>().Get("loop"));
  Step step = {};
  step.loop = findLoop(name.c_str());
  if (!step.loop) throw std::invalid_argument("the CPU has no loop named " + name);
  step.output = fieldOf(value, "output");
  step.arenaOffset = fieldOf(value, "arenaOffset");
  step.slot = fieldOf(value, "slot");
  step.setting = fieldOf(value, "setting");
  const std::string home = textOf(value.As<Napi::Object>().Get("home"));
  step.home = home == "slab" ? Home::SLAB : home == "result" ? Home::RESULT : Home::TILE;
  const auto fetch = [&](const char* name) { return fieldOf(value.As<Napi::Object>().Get("fetch"), name); };
  step.fetch = {fetch("slot"), fetch("itemBytes"), fetch("offsetBytes"), fetch("lines")};
  forEachItem(value, "inputs", [&](Napi::Value input, int i) {
    step.inputs[i] = fieldOf(input, "index");
    step.masks[i] = flagOf(input, "repeated") ? 0 : -1;
  });
  const Napi::Value layout = value.As<Napi::Object>().Get("layout");
  step.layout.offset = fieldOf(layout, "offset");
  step.layout.rank = 1;
  forEachItem(layout, "dims", [&](Napi::Value dim, int axis) {
    if (axis >= MAX_RANK) throw std::invalid_argument("a view has too many axes");
    step.layout.dims[axis] = integerOf(dim), step.layout.rank = axis + 1;
  });
  forEachItem(layout, "strides", [&](Napi::Value stride, int axis) { step.layout.strides[axis] = integerOf(stride); });
  return step;
}

enum Level { UNIFORM, ROW, ELEMENT };

struct Section {
  Level level;
  std::vector<Step> steps;
  void run(Frame& frame, i64 start, i64 length, i64 lines = 1) const {
    frame.start = start, frame.count = lines * length, frame.lines = lines, frame.lineLength = length;
    for (const Step& step : steps) step.loop(step, frame);
  }
};

i64 ceilDiv(i64 a, i64 b) { return (a + b - 1) / b; }

// Memory that a thread keeps from one kernel to the next.
class Workspace {
 public:
  char* reserve(size_t bytes) {
    memory.resize(std::max(memory.size(), bytes + size_t(CACHE_LINE)));
    return memory.data() + -uintptr_t(memory.data()) % CACHE_LINE;
  }

 private:
  std::vector<char> memory;
};

// A job is `groups` slabs, `width` of their columns and one `segment` of their length, `rows` at a time.
struct Program {
  i64 outer, length, inner, groups, width, rows, segment, fold, registers, arenaBytes, stateBytes, cost;
  std::vector<Section> sections;

  i64 parts() const { return ceilDiv(length, segment); }
  i64 strips() const { return ceilDiv(inner, width); }

  void runSection(const Section& section, Frame& frame, i64 slab, i64 column, i64 part) const {
    if (section.level == ROW) return section.run(frame, slab * inner + column, frame.groups * frame.width);
    const i64 end = std::min(length, (part + 1) * segment);
    for (frame.firstRow = part * segment; frame.firstRow < end; frame.firstRow += rows) {
      frame.rows = std::min(rows, end - frame.firstRow);
      const i64 start = (slab * length + frame.firstRow) * inner + column;
      if (width < inner) section.run(frame, start, frame.width, frame.rows);
      else section.run(frame, start, frame.groups * frame.rows * frame.width);
    }
  }

  // Calls `visit(frame, job)` for each job in the range, on a frame whose uniform values are ready.
  template <class Visit> void forEachJob(i64 jobs, const f64* arguments, Fault* fault, Visit visit) const {
    parallelFor(jobs, threadsFor(outer * length * inner * cost), [&](i64 begin, i64 end) {
      thread_local Workspace memory;
      thread_local std::vector<const void*> pointers;
      pointers.resize(std::max<size_t>(pointers.size(), registers));
      Frame frame = {};
      frame.arguments = arguments, frame.fault = fault, frame.registers = pointers.data();
      frame.arena = memory.reserve(arenaBytes + stateBytes);
      frame.states = frame.arena + arenaBytes;
      frame.length = length, frame.pitch = inner, frame.fold = fold;
      frame.parts = parts(), frame.partBytes = stateBytes;
      sections[0].run(frame, 0, BLOCK);
      for (i64 job = begin; job < end; job++) visit(frame, job);
      // Stores that go past the cache are not ordered with the rest.
      std::atomic_thread_fence(std::memory_order_seq_cst);
    });
  }

  template <class Wanted> void runJob(Frame& frame, i64 strip, i64 part, Wanted isWanted) const {
    const i64 slab = strip / strips() * groups, column = strip % strips() * width;
    frame.groups = std::min(groups, outer - slab), frame.width = std::min(width, inner - column);
    for (size_t i = 1; i < sections.size(); i++)
      if (isWanted(i)) runSection(sections[i], frame, slab, column, part);
  }

  void run(const f64* arguments, Fault* fault) const {
    const i64 allStrips = ceilDiv(outer, groups) * strips(), cuts = parts();
    if (cuts == 1)
      return forEachJob(allStrips, arguments, fault, [&](Frame& frame, i64 job) {
        runJob(frame, job, 0, [](size_t) { return true; });
      });

    // A cut reduction has one phase: row values, starts, elements, then the finish and what follows from it.
    enum { ROW_VALUES = 1, FINISH = 4 };
    thread_local Workspace shared;
    char* const states = shared.reserve(allStrips * cuts * stateBytes);
    forEachJob(allStrips * cuts, arguments, fault, [&](Frame& frame, i64 job) {
      frame.states = states + job * stateBytes;
      runJob(frame, job / cuts, job % cuts, [](size_t i) { return i < FINISH; });
    });
    forEachJob(allStrips, arguments, fault, [&](Frame& frame, i64 job) {
      frame.states = states + job * cuts * stateBytes;
      runJob(frame, job, 0, [](size_t i) { return i == ROW_VALUES || i >= FINISH; });
    });
  }
};

Napi::Value cpuProgram(Call call) {
  const auto field = [&](const char* name) { return fieldOf(call[0], name); };
  std::unique_ptr<Program> program(new Program{
      field("outer"), field("length"), field("inner"), field("groups"), field("width"), field("rows"), field("segment"),
      field("fold"), field("registers"), field("arenaBytes"), field("stateBytes"), field("cost"), {}});
  forEachItem(call[0], "sections", [&](Napi::Value value, int) {
    const std::string level = textOf(value.As<Napi::Object>().Get("level"));
    Section& section = program->sections.emplace_back();
    section.level = level == "uniform" ? UNIFORM : level == "row" ? ROW : ELEMENT;
    forEachItem(value, "steps", [&](Napi::Value step, int) { section.steps.push_back(stepOf(step)); });
  });
  return handleOf(call, program.release());
}

void cpuRun(Call call) {
  objectOf<Program>(call[0]).run(static_cast<const f64*>(bytesOf(call[1]).data), addressOf<Fault>(call[2]));
}

}  // namespace

void exposePrograms(Napi::Object exports) {
  expose(exports, "cpuOpen", cpuOpen);
  expose(exports, "cpuProgram", cpuProgram);
  expose(exports, "cpuRun", cpuRun);
}

}  // namespace wb
