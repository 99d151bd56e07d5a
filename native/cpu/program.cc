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

  const i64 parts = ceilDiv(length, segment), strips = ceilDiv(inner, width);

  // Where a strip of slabs and columns begins.
  struct Corner {
    i64 slab, column;
  };

  Corner enter(Frame& frame, i64 strip) const {
    const Corner at = strips == 1 ? Corner{strip * groups, 0} : Corner{strip / strips * groups, strip % strips * width};
    frame.groups = std::min(groups, outer - at.slab), frame.width = std::min(width, inner - at.column);
    return at;
  }

  void runRowValues(const Section& section, Frame& frame, Corner at) const {
    section.run(frame, at.slab * inner + at.column, frame.groups * frame.width);
  }

  void runTile(const Section& section, Frame& frame, Corner at, i64 firstRow) const {
    frame.firstRow = firstRow, frame.rows = std::min(rows, length - firstRow);
    const i64 start = (at.slab * length + firstRow) * inner + at.column;
    if (width < inner) section.run(frame, start, frame.width, frame.rows);
    else section.run(frame, start, frame.groups * frame.rows * frame.width);
  }

  // Calls `visit(frame, begin, end)` on ranges of jobs, with a frame whose uniform values are ready.
  template <class Visit> void shareJobs(i64 jobs, const f64* arguments, Fault* fault, Visit visit) const {
    parallelFor(jobs, threadsFor(outer * length * inner * cost), [&](i64 begin, i64 end) {
      thread_local Workspace memory;
      thread_local std::vector<const void*> pointers;
      pointers.resize(std::max<size_t>(pointers.size(), registers));
      Frame frame = {};
      frame.arguments = arguments, frame.fault = fault, frame.registers = pointers.data();
      frame.arena = memory.reserve(arenaBytes + stateBytes);
      frame.states = frame.arena + arenaBytes;
      frame.length = length, frame.pitch = inner, frame.fold = fold;
      frame.parts = parts, frame.partBytes = stateBytes;
      sections[0].run(frame, 0, BLOCK);
      visit(frame, begin, end);
      // Stores that go past the cache are not ordered with the rest.
      std::atomic_thread_fence(std::memory_order_seq_cst);
    });
  }

  void runStrip(Frame& frame, i64 strip) const {
    const Corner at = enter(frame, strip);
    for (auto section = sections.begin() + 1; section < sections.end(); section++) {
      if (section->steps.empty()) continue;
      if (section->level == ROW) runRowValues(*section, frame, at);
      else
        for (i64 row = 0; row < length; row += rows) runTile(*section, frame, at, row);
    }
  }

  // A cut reduction has one phase, in these sections. What follows from the finish comes after it.
  enum { ROW_VALUES = 1, STARTS, ELEMENTS, FINISH };

  // A core reads memory faster from several places than from one. With more, their tiles crowd out of the L1 cache.
  static constexpr i64 PARTS_IN_TURN = 3;

  // The parts take turns tile by tile.
  void runParts(Frame& frame, i64 strip, i64 firstPart, i64 endPart, char* states) const {
    const Corner at = enter(frame, strip);
    runRowValues(sections[ROW_VALUES], frame, at);
    for (i64 offset = 0; offset < segment; offset += rows)
      for (i64 part = firstPart; part < endPart && part * segment + offset < length; part++) {
        frame.states = states + part * stateBytes;
        if (offset == 0) runRowValues(sections[STARTS], frame, at);
        runTile(sections[ELEMENTS], frame, at, part * segment + offset);
      }
  }

  void run(const f64* arguments, Fault* fault) const {
    const i64 allStrips = ceilDiv(outer, groups) * strips;
    if (parts == 1)
      return shareJobs(allStrips, arguments, fault, [&](Frame& frame, i64 begin, i64 end) {
        for (i64 strip = begin; strip < end; strip++) runStrip(frame, strip);
      });

    thread_local Workspace shared;
    char* const states = shared.reserve(allStrips * parts * stateBytes);
    // Each part has its own states, so which of them share a job changes no result.
    const i64 together = std::clamp<i64>(allStrips * parts / (2 * threadCount()), 1, PARTS_IN_TURN);
    const i64 teams = ceilDiv(parts, together);
    shareJobs(allStrips * teams, arguments, fault, [&](Frame& frame, i64 begin, i64 end) {
      for (i64 job = begin; job < end; job++) {
        const i64 strip = job / teams, part = job % teams * together;
        runParts(frame, strip, part, std::min(parts, part + together), states + strip * parts * stateBytes);
      }
    });
    shareJobs(allStrips, arguments, fault, [&](Frame& frame, i64 begin, i64 end) {
      for (i64 strip = begin; strip < end; strip++) {
        const Corner at = enter(frame, strip);
        frame.states = states + strip * parts * stateBytes;
        runRowValues(sections[ROW_VALUES], frame, at);
        for (size_t i = FINISH; i < sections.size(); i++) runRowValues(sections[i], frame, at);
      }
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
