// Turns a kernel's values into the instructions and passes of cuda/interpreter.h.
import { type ComputeType, storedBytes } from '../../dtype.js'
import { isContiguous, type Layout } from '../../layout.js'
import { goalsOf, type Kernel, type Store, type Value } from '../../work.js'
import { addressOf, type Word } from '../commands.js'
import { postedStore } from '../source.js'
import { instructionSet } from './codes.js'

export const REGISTERS = 88
const FIELD_SIZE = 2 ** 10
const [ROW, FLAT] = [0, 1]
const [LOCATE, REPORT, POST, COMPUTE] = [0, 1, 2, 3]
const KINDS = ['once', 'lead', 'sweep', 'reduce'] as const

export interface Pass {
  readonly kind: (typeof KINDS)[number]
  readonly instructions: number
  /** A Pass of the header. */
  readonly words: readonly number[]
}

export class Assembler {
  /** Constants, layouts and instructions. */
  readonly words: Word[] = []
  readonly passes: Pass[] = []
  /** The most that are in use at once. */
  registers = 0
  private nextRegister = FLAT + 1
  private reducers = 0
  private instructions: number[] = []
  private readonly operands = new Map<Value, number>()
  private readonly zero = this.constant(0)

  /** `partsEach` is how many states a reducer leaves in the scratch, if its rows are cut. */
  constructor(
    private readonly kernel: Kernel,
    private readonly partsEach: number,
  ) {
    this.rowValues(0)
    for (let phase = 0; phase < kernel.phases; phase++) {
      const { reduces, stores, checks } = goalsOf(kernel, phase)
      this.sweep(() => {
        for (const check of checks) this.operandOf(check)
        for (const store of stores) this.store(store, this.indexIn(store.layout, FLAT))
        this.endPass('sweep')
      })
      for (const reduce of reduces) this.reduce(reduce)
      this.rowValues(phase + 1)
    }
    for (const store of kernel.stores) if (store.level === 'row') this.store(store, ROW)
    const posted = postedStore(kernel)
    if (posted) this.emit(POST, [this.operandOf(posted.value)])
    this.endPass('lead')
  }

  private rowValues(phase: number): void {
    for (const value of this.kernel.values)
      if (value.level !== 'element' && value.phase === phase) this.operandOf(value)
    this.endPass('once')
  }

  /** An element's values last only for one pass. */
  private sweep(assemble: () => void): void {
    const { nextRegister } = this
    assemble()
    this.nextRegister = nextRegister
    for (const value of this.operands.keys()) if (value.level === 'element') this.operands.delete(value)
  }

  private reduce(value: Value): void {
    const { name, args } = value
    const setting = this.converted(args[1], 'f64')
    this.endPass('once')
    const result = this.newRegister()
    const code = codeIn(instructionSet().reducers, `${name} ${args[0].type}`)
    const firstPart = this.partsEach * this.reducers++
    this.sweep(() => this.endPass('reduce', [code, this.operandOf(args[0]), setting, result, firstPart]))
    this.operands.set(value, result)
  }

  private store({ value, slot, stored, layout }: Store, index: number): void {
    const data = this.constant(addressOf(slot, layout.offset * storedBytes[stored]))
    this.compute(`write ${stored}`, [data, index, this.operandOf(value)])
  }

  private operandOf(value: Value): number {
    const operand = this.operands.get(value) ?? this.assemble(value)
    this.operands.set(value, operand)
    return operand
  }

  private assemble(value: Value): number {
    const { kind, name, type, stored, slot, args, layout, level } = value
    const index = level === 'element' ? FLAT : level === 'row' ? ROW : this.zero
    const read = (offset: number, at: number): number =>
      this.compute(`read ${stored}`, [this.constant(addressOf(slot, offset * storedBytes[stored])), at])
    switch (kind) {
      case 'constant':
        return this.constant({ slot, type })
      case 'load':
        return read(layout.offset, this.indexIn(layout, index))
      case 'iota':
        return this.locate(layout, index)
      case 'random':
        return this.compute('random', [...args.map((arg) => this.converted(arg, 'i64')), this.locate(layout, index)])
      case 'gather': {
        const along = this.compute('mul i64', [this.converted(args[1], 'i64'), this.constant(value.stride)])
        return read(0, this.compute('add i64', [this.converted(args[0], 'i64'), along]))
      }
      case 'check': {
        const passed = this.operandOf(args[1])
        this.emit(REPORT, [...[3, 2, 0].map((arg) => this.converted(args[arg], 'f64')), passed])
        return this.compute('where', [passed, this.operandOf(args[0]), this.zero])
      }
      case 'cast':
        return this.converted(args[0], type)
      default: {
        const operands = args.map((arg) => this.operandOf(arg))
        return this.compute(name === 'where' ? name : `${name} ${args[0].type}`, operands)
      }
    }
  }

  private converted(value: Value, type: ComputeType): number {
    const operand = this.operandOf(value)
    return value.type === type ? operand : this.compute(`cast ${type} ${value.type}`, [operand])
  }

  /** Leaves out the offset, which goes with the address. */
  private indexIn(layout: Layout, index: number): number {
    if (layout.dims.length === 0) return this.zero
    return isContiguous(layout) ? index : this.locate({ ...layout, offset: 0 }, index)
  }

  private locate({ dims, strides, offset }: Layout, index: number): number {
    const start = this.words.length
    this.words.push(offset, dims.length)
    for (let axis = dims.length - 1; axis >= 0; axis--) this.words.push(dims[axis], strides[axis])
    const result = this.newRegister()
    this.emit(LOCATE, [index, this.constant(start), ROW, result])
    return result
  }

  private compute(name: string, [a, b = ROW, c = ROW]: readonly number[]): number {
    const result = this.newRegister()
    this.emit(COMPUTE + codeIn(instructionSet().ops, name), [a, b, c, result])
    return result
  }

  private emit(code: number, fields: readonly number[]): void {
    this.instructions.push(fields.reduceRight((word, field) => word * FIELD_SIZE + field, 0) * FIELD_SIZE + code)
  }

  private constant(word: Word): number {
    return REGISTERS + this.words.push(word) - 1
  }

  private newRegister(): number {
    this.registers = Math.max(this.registers, this.nextRegister + 1)
    return this.nextRegister++
  }

  private endPass(kind: Pass['kind'], reducing: readonly number[] = [0, 0, 0, 0, 0]): void {
    const { instructions, words } = this
    if (instructions.length === 0 && kind !== 'reduce') return
    const begin = words.length
    const end = words.push(...instructions)
    this.passes.push({ kind, instructions: end - begin, words: [KINDS.indexOf(kind), begin, end, ...reducing] })
    this.instructions = []
  }
}

function codeIn(codes: ReadonlyMap<string, number>, name: string): number {
  const code = codes.get(name)
  if (code === undefined) throw new Error(`the interpreter has no code for ${name}`)
  return code
}
