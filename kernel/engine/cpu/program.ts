// Writes a kernel as steps for native/cpu/program.cc, each one of the loops built ahead of time.
import { roundUp } from '../arithmetic.js'
import { type StoredType, storedBytes } from '../dtype.js'
import { dense, type Layout } from '../layout.js'
import { goalsOf, type Kernel, type Level, type Store, sizeOf, type Value } from '../work.js'
import { type Stream, shareFetching } from './fetching.js'
import { bitsOf, callOf, factorsOf } from './loops.js'
import { NO_FETCH, type Register, type Section, type Step } from './step.js'
import { type Cut, cutOf, isInOrder, LANES, periodOf, TILE } from './tiling.js'

/** As in native/cpu/step.h. */
const BLOCK = 64
const STATE_BYTES = 32
const WIDEST_ITEM = 8
/** Roughly how many steps cost as much as one pass over memory. */
const STEPS_PER_PASS = 4
/** If a plan keeps this much, fetching its results' old contents costs more than having them in the cache saves. */
const UNCACHED_BYTES = 2 ** 22
/** An intermediate is read again at once, from a block that was in the cache already. */
const UNCACHED_INTERMEDIATE_BYTES = 2 ** 24
const LEAST_UNCACHED_RUN = 256
/** Up to this many elements, a slab of a costly value is quicker to read back than to compute again. */
const MOST_KEPT = 2 ** 18
const COSTLY = new Set('decay exp log log1p pow sigmoid tanh erf erfc sin cos cosOfAngle'.split(' '))
const HALF_OF: Partial<Record<string, StoredType>> = { roundToFloat16: 'f16', roundToBfloat16: 'bf16' }

const PLAIN_STEP = { slot: 0, setting: 0, layout: dense(1), home: 'tile', arenaOffset: 0, fetch: NO_FETCH } as const

export interface CpuProgram extends Cut {
  readonly sections: readonly Section[]
  readonly registers: number
  readonly arenaBytes: number
  readonly stateBytes: number
  readonly cost: number
}

/** A table holds a tile and one period of a value that comes round again. It is made with the uniform values. */
type Extent = Level | 'table'

class Writer {
  readonly sections: Section[] = []
  readonly steps: Step[] = []
  /** The level that decides each register's size and life. */
  readonly levels: Extent[] = []
  private readonly lasting = new Map<Value, Register>()
  private inTile = new Map<Value, Register>()
  /** The steps of earlier passes whose values are worth keeping. */
  private readonly costly = new Map<Value, Step>()
  /** Of the section in hand: the steps that compute block by block, and the tensors that it walks through. */
  private computing: Step[] = []
  private walked: Stream[] = []

  constructor(
    private readonly kernel: Kernel,
    private readonly cut: Cut,
    private readonly keptBytes: number,
  ) {}

  get stateBytesEach(): number {
    return roundUp(this.cut.width * this.cut.fold, LANES) * STATE_BYTES
  }

  write(): void {
    this.computeAll('uniform', 0)
    this.computeAll('row', 0)
    for (let phase = 0; phase < this.kernel.phases; phase++) this.writePhase(phase)
    for (const store of this.kernel.stores) if (store.level === 'row') this.store(store)
  }

  private writePhase(phase: number): void {
    const { streams } = this.cut
    const { reduces, stores, checks } = goalsOf(this.kernel, phase)
    const stage = (name: string, reduce: Value, inputs: Register[]): Register =>
      this.emit(`${name} ${reduce.name} ${reduce.args[0].type}`, 'row', inputs, {
        setting: reduces.indexOf(reduce) * this.stateBytesEach,
      })
    const settingOf = (reduce: Value): Register => this.at('row', reduce.args[1])

    if (streams) {
      this.open('row')
      for (const reduce of reduces) stage('start', reduce, [])
      // The tiles of the last pass are gone, so this one recalls or computes again what it needs.
      this.inTile = new Map()
    }
    this.open('element')
    for (const check of checks) this.at('element', check)
    for (const reduce of reduces) {
      const factors = streams ? factorsOf(reduce) : null
      const [first, ...second] = (factors ?? [reduce.args[0]]).map((value) => this.full('element', value))
      const name = factors ? 'addProducts' : streams ? 'add' : 'whole'
      this.lasting.set(reduce, this.computed(stage(name, reduce, [first, settingOf(reduce), ...second])))
    }
    for (const store of stores) this.store(store)
    shareFetching(this.walked, this.computing)
    this.open('row')
    if (streams) for (const reduce of reduces) this.lasting.set(reduce, stage('finish', reduce, [settingOf(reduce)]))
    this.computeAll('row', phase + 1)
  }

  private open(level: Level): void {
    this.sections.push({ level, steps: [] })
    this.computing = []
    this.walked = []
  }

  private computeAll(level: Level, phase: number): void {
    if (phase === 0) this.open(level)
    for (const value of this.kernel.values)
      if (value.level === level && value.phase === phase && value.kind !== 'reduce')
        this.lasting.set(value, this.compute(value))
  }

  private compute(value: Value): Register {
    if (value.source) throw new Error(`${value.name}: CUDA code needs a GPU, but its tensors are on the CPU`)
    const { kind, name, level, slot, stored, stride } = value
    const half = HALF_OF[name]
    if (half) {
      const narrowed = this.convert('narrowToHalves', half, level, this.at(level, value.args[0]))
      return this.convert('widenHalves', half, level, narrowed)
    }
    const { loop, args, layout } = callOf(value, this.cut)
    const inputs = args.map((arg) => this.at(level, arg))
    const period = level === 'element' && /^(load|iota) /.test(loop) ? periodOf(this.cut, layout) : 0
    const register = period
      ? this.lookUp(loop, value, period)
      : this.emit(loop, level, inputs, { slot, layout, setting: stride })
    if (kind === 'load') this.walk(slot, stored, layout)
    else if (kind === 'op' || kind === 'cast' || kind === 'check' || loop.startsWith('gather ')) this.computed(register)
    if (COSTLY.has(name) && this.cut.length * this.cut.width <= MOST_KEPT)
      this.costly.set(value, this.steps[register.index])
    return stored === value.type ? register : this.convert('widenHalves', stored, level, register)
  }

  private lookUp(loop: string, { slot, layout, stored }: Value, period: number): Register {
    const table = this.emit(`tabulate ${loop}`, 'table', [], { slot, layout, setting: period + TILE })
    return this.emit(`lookUp ${bitsOf(stored)}`, 'element', [table], { setting: period })
  }

  private computed(register: Register): Register {
    this.computing.push(this.steps[register.index])
    return register
  }

  private convert(loop: string, half: StoredType, level: Level, input: Register): Register {
    return this.computed(this.emit(`${loop} ${half}`, level, [input]))
  }

  private walk(slot: number, stored: StoredType, layout: Layout): void {
    const { groups, rows, inner } = this.cut
    const ahead = layout.offset + groups * rows * inner
    if (isInOrder(this.cut, layout)) this.walked.push({ slot, itemBytes: storedBytes[stored], ahead })
  }

  private isUncached({ level, stored, isKept, layout: { dims, strides } }: Store): boolean {
    const { groups, rows, width, inner } = this.cut
    const run =
      strides.at(-1) === 1 ? Math.min(dims[dims.length - 1], width < inner ? width : groups * rows * width) : 1
    return (
      level === 'element' &&
      run >= LEAST_UNCACHED_RUN &&
      (isKept
        ? this.keptBytes >= UNCACHED_BYTES
        : sizeOf(this.cut) * storedBytes[stored] >= UNCACHED_INTERMEDIATE_BYTES)
    )
  }

  private recall(value: Value): Register | undefined {
    const source = this.costly.get(value)
    if (!source) return undefined
    source.home = 'slab'
    const inputs = [{ index: source.output, repeated: false }]
    return this.emit(`recall ${bitsOf(value.type)}`, 'element', inputs, { home: 'slab' })
  }

  /** The value in a form that a step at `level` can read. */
  private at(level: Level, value: Value): Register {
    const lasting = this.lasting.get(value)
    if (lasting && (level !== 'element' || lasting.repeated)) return lasting
    let register = this.inTile.get(value)
    if (!register) {
      const isOneRow = this.cut.groups * this.cut.width === 1
      if (!lasting) register = this.recall(value) ?? this.compute(value)
      else if (isOneRow) register = this.emit(`repeat ${bitsOf(value.type)}`, 'uniform', [lasting])
      else register = this.emit(`spread ${bitsOf(value.type)}`, 'element', [lasting])
      this.inTile.set(value, register)
    }
    return register
  }

  /** Reductions and stores read a whole tile. */
  private full(level: Level, value: Value): Register {
    const register = this.at(level, value)
    return register.repeated ? this.computed(this.emit(`copy ${value.type}`, level, [register])) : register
  }

  private store(store: Store): void {
    const { value, level, slot, stored, layout } = store
    const register =
      stored === value.type
        ? this.full(level, value)
        : this.convert('narrowToHalves', stored, level, this.at(level, value))
    const isUncached = this.isUncached(store)
    this.emit(`${isUncached ? 'storePastCache' : 'store'} ${bitsOf(stored)}`, 'uniform', [register], { slot, layout })
    if (isUncached || level === 'row' || !isInOrder(this.cut, layout)) return
    this.walk(slot, stored, layout)
    const source = this.steps[register.index]
    // A check or a gather needs its slot and layout for itself.
    const canWriteThere =
      source.home === 'tile' && this.computing.includes(source) && !/^(check|gather)/.test(source.loop)
    if (canWriteThere) Object.assign(source, { home: 'result', slot, layout })
  }

  private emit(loop: string, level: Extent, inputs: Register[], fields: Partial<Step> = {}): Register {
    const output = this.levels.push(level) - 1
    const step: Step = { loop, output, inputs, ...PLAIN_STEP, ...fields }
    this.steps.push(step)
    this.sections[level === 'table' ? 0 : this.sections.length - 1].steps.push(step)
    return { index: output, repeated: level === 'uniform' }
  }
}

/** Gives each register its place, reusing a tile as soon as its last reader has run. Returns the bytes needed. */
function placeRegisters({ steps, levels }: Writer, { groups, width, segment }: Cut): number {
  const lastReader = new Map(steps.flatMap((step) => step.inputs.map(({ index }) => [index, step])))
  const counts: Record<Extent, number> = { uniform: 0, table: 2 * TILE, row: groups * width, element: TILE }
  const isReusable = (step: Step): boolean => levels[step.output] === 'element' && step.home !== 'slab'
  const vacant: number[] = []
  let bytes = 0
  for (const step of steps) {
    const recalled = step.loop.startsWith('recall') ? steps[step.inputs[0].index].arenaOffset : undefined
    const reused = isReusable(step) ? vacant.pop() : recalled
    const count = step.home === 'slab' ? segment * width : counts[levels[step.output]]
    step.arenaOffset = reused ?? bytes
    if (reused === undefined) bytes += (roundUp(count, BLOCK) + BLOCK + LANES) * WIDEST_ITEM
    for (const index of new Set(step.inputs.map((input) => input.index)))
      if (isReusable(steps[index]) && lastReader.get(index) === step) vacant.push(steps[index].arenaOffset)
  }
  return bytes
}

export function cpuProgramOf(kernel: Kernel, keptBytes: number): CpuProgram {
  const cut = cutOf(kernel)
  const writer = new Writer(kernel, cut, keptBytes)
  writer.write()
  const { sections, steps } = writer
  const reduces = kernel.values.filter((value) => value.kind === 'reduce')
  return {
    ...cut,
    sections,
    registers: steps.length,
    arenaBytes: placeRegisters(writer, cut),
    stateBytes: cut.streams ? reduces.length * writer.stateBytesEach : 0,
    cost: Math.ceil(steps.length / STEPS_PER_PASS),
  }
}
