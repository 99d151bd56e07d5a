// What a CPU program is made of. A step runs one loop over a tile of values that stays in the cache.
#pragma once
#include "fault.h"

namespace wb {

// Loops work in whole blocks, so an element's result never depends on where in a tile it falls. Registers and
// tensors have room for the last block to run over.
constexpr i64 BLOCK = 64;
constexpr int LANES = 16;
constexpr int MAX_RANK = 40;
constexpr i64 CACHE_LINE = 64;

struct Layout {
  int rank;
  i64 offset, dims[MAX_RANK], strides[MAX_RANK];
};

// The tile in hand: `groups` slabs of `rows` by `width` elements, where rows run along the reduced axis.
struct Frame {
  const f64* arguments;
  Fault* fault;
  const void** registers;
  char* arena;
  // In the flat space, its `count` elements are `lines` stretches, the first from `start` and each next `pitch` on.
  i64 start, count, lines, lineLength, pitch;
  i64 groups, rows, width, firstRow, length;
  // A long reduction keeps `fold` lanes for each column, in each of `parts` sets of states.
  i64 fold, parts, partBytes;
  char* states;
};

// kernel/engine/cpu/step.ts explains the next three types.
enum class Home { TILE, SLAB, RESULT };

struct Fetch {
  i64 slot, itemBytes, offsetBytes, lines;
};

struct Step;
using Loop = void (*)(const Step&, Frame&);

struct Step {
  Loop loop;
  int output, inputs[4];
  // Zero for a register that holds a single block of one repeated value, else all ones.
  i64 masks[4];
  Home home;
  Fetch fetch;
  i64 arenaOffset, slot, setting;
  Layout layout;
};

// The most that any reducer's state takes for one lane.
constexpr i64 STATE_BYTES = 32;

Loop findPortableLoop(const char* name);
Loop findAvx2Loop(const char* name);
Loop findAvx512Loop(const char* name);

}  // namespace wb
