// The ops and reducers that cuda/interpreter.h can run, their codes, and the source that dispatches on those.
import { type ComputeType, type StoredType, storedBytes } from '../../dtype.js'
import { headerText } from '../compiler.js'

const FLOATS: readonly ComputeType[] = ['f32', 'f64']
const INTEGERS: readonly ComputeType[] = ['i32', 'i64']
const ANY: readonly ComputeType[] = [...FLOATS, ...INTEGERS, 'u8']

/** By the middle word of a list's name, as in WB_FLOAT_UNARY. */
const TYPES: Record<string, readonly ComputeType[]> = {
  ANY,
  FLOAT: FLOATS,
  INTEGER: INTEGERS,
  WIDE: [...FLOATS, 'i64'],
  FLOAT32: ['f32'],
  FLOAT64: ['f64'],
}

/** A name such as 'exp f32', and the C++ that does it. */
type Entry = readonly [name: string, code: string]

export interface InstructionSet {
  readonly ops: ReadonlyMap<string, number>
  readonly reducers: ReadonlyMap<string, number>
  readonly source: string
}

/** Reads the lists that the CPU's loops are built from. */
function listed(header: string, kind: string, entry: (name: string, type: ComputeType) => Entry): Entry[] {
  const lists = headerText(header).matchAll(new RegExp(`#define WB_(\\w+)_${kind}\\(X\\)([^#]*)`, 'g'))
  return [...lists].flatMap(([, group, list]) =>
    [...list.matchAll(/X\((\w+)\)/g)].flatMap(([, name]) => TYPES[group].map((type) => entry(name, type))),
  )
}

const unary = (name: string, type: ComputeType): Entry => [`${name} ${type}`, `bitsOf(scalar::${name}(as<${type}>(a)))`]
const binary = (name: string, type: ComputeType): Entry => [
  `${name} ${type}`,
  `bitsOf(scalar::${name}(as<${type}>(a), as<${type}>(b)))`,
]
const reducer = (name: string, type: ComputeType): Entry => [
  `${name} ${type}`,
  `act<reducer::${name}<${type}, 1>, ${type}>(action, state, other, x, at, setting)`,
]

const opEntries = (): Entry[] => [
  ...listed('scalar.h', 'UNARY', unary),
  ...listed('scalar.h', 'BINARY', binary),
  unary('roundToFloat16', 'f32'),
  unary('roundToBfloat16', 'f32'),
  binary('topBits', 'i32'),
  ['where', 'as<u8>(a) ? b : c'],
  ['random', 'bitsOf(philoxWord(a, b + c))'],
  ...ANY.flatMap((to) => ANY.map((from): Entry => [`cast ${to} ${from}`, `bitsOf(convert<${to}>(as<${from}>(a)))`])),
  ...(Object.keys(storedBytes) as StoredType[]).flatMap((stored): Entry[] => [
    [`read ${stored}`, `readAt<${stored}>(a, b)`],
    [`write ${stored}`, `writeAt<${stored}>(a, b, c)`],
  ]),
]

const codesOf = (entries: readonly Entry[]): Map<string, number> => new Map(entries.map(([name], code) => [name, code]))
const switchOver = (entries: readonly Entry[]): string =>
  ['switch (code) {', ...entries.map(([, text], code) => `case ${code}: return ${text};`), '}', 'return 0;'].join('\n')

let known: InstructionSet | undefined

export function instructionSet(): InstructionSet {
  if (known) return known
  const [ops, reducers] = [opEntries(), listed('reducers.h', 'REDUCERS', reducer)]
  const source = `#include "interpreter.h"
namespace wb::interpreter {
WB_INLINE u64 compute(int code, u64 a, u64 b, u64 c) { ${switchOver(ops)} }
__device__ u64 reduce(int code, Action action, State& state, const State& other, u64 x, i64 at, f64 setting) { ${switchOver(reducers)} }
extern "C" __global__ void __launch_bounds__(MOST_THREADS) interpreter(const __grid_constant__ Job job) { interpret(job); }
}
`
  known = { ops: codesOf(ops), reducers: codesOf(reducers), source }
  return known
}
