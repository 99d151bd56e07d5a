// Writes a kernel as steps for native/cpu/program.cc, each one of the loops built ahead of time.
import { roundUp } from '../arithmetic.js'
import { dense, type Layout } from '../layout.js'
import { goalsOf, type Kernel, type Level, type Space, type Store, type Value } from '../work.js'
import { LANES, TILE, type Tiling, tilingOf } from './tiling.js'

/** As in native/cpu/step.h. */
const BLOCK = 64
const STATE_BYTES = 32
const WIDEST_ITEM = 8
/** Roughly how many steps cost as much as one pass over memory. */
const STEPS_PER_PASS = 4

interface Register {
  readonly index: number
  /** It holds one block of a single value. */
  readonly repeated: boolean
}

interface Step {
  readonly loop: string
  readonly output: number
  readonly inputs: readonly Register[]
  readonly slot: number
  readonly setting: number
  readonly layout: Layout
  arenaOffset: number
}

interface Section {
  readonly level: Level
  readonly steps: Step[]
}

export interface CpuProgram extends Space, Tiling {
  readonly sections: readonly Section[]
  readonly registers: number
  readonly arenaBytes: number
  readonly stateBytes: number
  readonly cost: number
}

function loopOf({ kind, name, type, stored, args }: Value): string {
  if (kind === 'load') return `load ${stored}`
  if (kind === 'gather') return `gather ${stored} ${args[1].type}`
  if (kind === 'cast') return `cast ${type} ${args[0].type}`
  return kind === 'op' ? `${name} ${args[args.length - 1].type}` : `${kind} ${type}`
}

class Writer {
  readonly sections: Section[] = []
  /** The level that decides each register's size and life. */
  readonly levels: Level[] = []
  private readonly lasting = new Map<Value, Register>()
  private inTile = new Map<Value, Register>()

  constructor(
    private readonly kernel: Kernel,
    private readonly tiling: Tiling,
  ) {}

  get stateBytesEach(): number {
    return roundUp(this.tiling.width * this.tiling.fold, LANES) * STATE_BYTES
  }

  write(): void {
    this.computeAll('uniform', 0)
    this.computeAll('row', 0)
    for (let phase = 0; phase < this.kernel.phases; phase++) this.writePhase(phase)
    for (const store of this.kernel.stores) if (store.level === 'row') this.store(store)
  }

  private writePhase(phase: number): void {
    const { streams } = this.tiling
    const { reduces, stores, checks } = goalsOf(this.kernel, phase)
    const stage = (name: string, reduce: Value, inputs: Register[]): Register =>
      this.emit(`${name} ${reduce.name} ${reduce.args[0].type}`, 'row', inputs, {
        setting: reduces.indexOf(reduce) * this.stateBytesEach,
      })
    const settingOf = (reduce: Value): Register => this.at('row', reduce.args[1])

    if (streams) {
      this.open('row')
      for (const reduce of reduces) stage('start', reduce, [])
      // The tiles of the last pass are gone, so this one computes again what it needs.
      this.inTile = new Map()
    }
    this.open('element')
    for (const check of checks) this.at('element', check)
    for (const reduce of reduces) {
      const inputs = [this.full('element', reduce.args[0]), settingOf(reduce)]
      this.lasting.set(reduce, stage(streams ? 'add' : 'whole', reduce, inputs))
    }
    for (const store of stores) this.store(store)
    this.open('row')
    if (streams) for (const reduce of reduces) this.lasting.set(reduce, stage('finish', reduce, [settingOf(reduce)]))
    this.computeAll('row', phase + 1)
  }

  private open(level: Level): void {
    this.sections.push({ level, steps: [] })
  }

  private computeAll(level: Level, phase: number): void {
    if (phase === 0) this.open(level)
    for (const value of this.kernel.values)
      if (value.level === level && value.phase === phase && value.kind !== 'reduce')
        this.lasting.set(value, this.compute(value))
  }

  private compute(value: Value): Register {
    if (value.source) throw new Error(`${value.name}: CUDA code needs a GPU, but its tensors are on the CPU`)
    const { level, slot, layout, stride } = value
    const inputs = value.args.map((arg) => this.at(level, arg))
    return this.emit(loopOf(value), level, inputs, { slot, layout, setting: stride })
  }

  /** The value in a form that a step at `level` can read. */
  private at(level: Level, value: Value): Register {
    const lasting = this.lasting.get(value)
    if (lasting && (level !== 'element' || lasting.repeated)) return lasting
    let register = this.inTile.get(value)
    if (!register) {
      const isOneRow = this.tiling.groups * this.tiling.width === 1
      if (!lasting) register = this.compute(value)
      else if (isOneRow) register = this.emit(`repeat ${value.type}`, 'uniform', [lasting])
      else register = this.emit(`spread ${value.type}`, 'element', [lasting])
      this.inTile.set(value, register)
    }
    return register
  }

  /** Reductions and stores read a whole tile. */
  private full(level: Level, value: Value): Register {
    const register = this.at(level, value)
    return register.repeated ? this.emit(`copy ${value.type}`, level, [register]) : register
  }

  private store({ value, level, slot, stored, layout }: Store): void {
    this.emit(`store ${stored}`, 'uniform', [this.full(level, value)], { slot, layout })
  }

  private emit(loop: string, level: Level, inputs: Register[], fields: Partial<Step> = {}): Register {
    const output = this.levels.push(level) - 1
    const step = { loop, output, inputs, slot: 0, setting: 0, layout: dense(1), arenaOffset: 0, ...fields }
    this.sections[this.sections.length - 1].steps.push(step)
    return { index: output, repeated: level === 'uniform' }
  }
}

/** Gives each register its place, reusing a tile as soon as its last reader has run. Returns the bytes needed. */
function placeRegisters(steps: readonly Step[], levels: readonly Level[], rowCount: number): number {
  const lastReader = new Map(steps.flatMap((step) => step.inputs.map(({ index }) => [index, step])))
  const counts: Record<Level, number> = { uniform: 0, row: rowCount, element: TILE }
  const vacant: number[] = []
  let bytes = 0
  for (const step of steps) {
    const level = levels[step.output]
    const reused = level === 'element' ? vacant.pop() : undefined
    step.arenaOffset = reused ?? bytes
    if (reused === undefined) bytes += (roundUp(counts[level], BLOCK) + BLOCK + LANES) * WIDEST_ITEM
    for (const index of new Set(step.inputs.map((input) => input.index)))
      if (levels[index] === 'element' && lastReader.get(index) === step) vacant.push(steps[index].arenaOffset)
  }
  return bytes
}

export function cpuProgramOf(kernel: Kernel): CpuProgram {
  const tiling = tilingOf(kernel.space)
  const writer = new Writer(kernel, tiling)
  writer.write()
  const { sections, levels } = writer
  const steps = sections.flatMap((section) => section.steps)
  const reduces = kernel.values.filter((value) => value.kind === 'reduce')
  return {
    ...kernel.space,
    ...tiling,
    sections,
    registers: levels.length,
    arenaBytes: placeRegisters(steps, levels, tiling.groups * tiling.width),
    stateBytes: tiling.streams ? reduces.length * writer.stateBytesEach : 0,
    cost: Math.ceil(steps.length / STEPS_PER_PASS),
  }
}
