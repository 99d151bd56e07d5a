// Turns a kernel's values into the instructions and passes of cuda/interpreter.h.
import { type ComputeType, type StoredType, storedBytes } from '../../dtype.js'
import { isContiguous, type Layout } from '../../layout.js'
import { goalsOf, HANDED_OVER, type Kernel, type Store, type Value } from '../../work.js'
import { addressOf, type Word } from '../commands.js'
import { postedStore } from '../source.js'
import { instructionSet } from './codes.js'
import { encode, type Instruction, type Operand } from './instructions.js'

export const REGISTERS = 104
const [ROW, FLAT] = [0, 1]
const [LOCATE, REPORT, POST, COMPUTE] = [0, 1, 2, 3]
const KINDS = ['once', 'lead', 'sweep', 'reduce'] as const

export interface Pass {
  readonly kind: (typeof KINDS)[number]
  readonly instructions: number
  /** A Pass of the header. */
  readonly words: readonly number[]
}

type Reducing = Record<'code' | 'term' | 'setting' | 'result' | 'firstPart', number>

const NO_REDUCING: Reducing = { code: 0, term: 0, setting: 0, result: 0, firstPart: 0 }

export class Assembler {
  /** Constants, layouts and instructions. */
  readonly words: Word[] = []
  readonly passes: Pass[] = []
  /** The most that are in use at once. */
  registers = 0
  private nextRegister = FLAT + 1
  private temporaries = 0
  private isSweeping = false
  private reducers = 0
  private instructions: Instruction[] = []
  private readonly operands = new Map<Value, Operand>()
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
    this.isSweeping = true
    assemble()
    this.isSweeping = false
    for (const value of this.operands.keys()) if (value.level === 'element') this.operands.delete(value)
  }

  private reduce(value: Value): void {
    const { name, args } = value
    const setting = this.converted(args[1], 'f64')
    this.endPass('once')
    const result = this.newResult()
    const code = codeIn(instructionSet().reducers, `${name} ${args[0].type}`)
    const firstPart = this.partsEach * this.reducers++
    this.sweep(() => this.endPass('reduce', { code, term: this.operandOf(args[0]), setting, result, firstPart }))
    this.operands.set(value, result)
  }

  private store({ value, slot, stored, layout }: Store, index: Operand): void {
    this.compute(`write ${stored}`, [this.pointer(slot, stored, layout.offset), index, this.operandOf(value)])
  }

  private operandOf(value: Value): Operand {
    const operand = this.operands.get(value) ?? this.assemble(value)
    this.operands.set(value, operand)
    return operand
  }

  private assemble(value: Value): Operand {
    const { kind, name, type, stored, slot, args, layout, level } = value
    const index = level === 'element' ? FLAT : level === 'row' ? ROW : this.zero
    const read = (offset: number, at: Operand): Operand =>
      this.compute(`read ${stored}`, [this.pointer(slot, stored, offset), at])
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

  private converted(value: Value, type: ComputeType): Operand {
    const operand = this.operandOf(value)
    return value.type === type ? operand : this.compute(`cast ${type} ${value.type}`, [operand])
  }

  /** Leaves out the offset, which goes with the address. */
  private indexIn(layout: Layout, index: Operand): Operand {
    if (layout.dims.length === 0) return this.zero
    return isContiguous(layout) ? index : this.locate({ ...layout, offset: 0 }, index)
  }

  private locate({ dims, strides, offset }: Layout, index: Operand): Operand {
    const start = this.words.length
    this.words.push(offset, dims.length)
    for (let axis = dims.length - 1; axis >= 0; axis--) this.words.push(dims[axis], strides[axis])
    const result = this.newResult()
    this.emit(LOCATE, [index, this.constant(start), ROW, result])
    return result
  }

  private compute(name: string, [a, b = ROW, c = ROW]: readonly Operand[]): Operand {
    const result = this.newResult()
    this.emit(COMPUTE + codeIn(instructionSet().ops, name), [a, b, c, result])
    return result
  }

  private emit(code: number, fields: readonly Operand[]): void {
    this.instructions.push({ code, fields })
  }

  private constant(word: Word): Operand {
    return REGISTERS + this.words.push(word) - 1
  }

  private pointer(slot: number, stored: StoredType, offset: number): Operand {
    return this.constant(addressOf(slot === HANDED_OVER ? 'scratch' : slot, offset * storedBytes[stored]))
  }

  private newResult(): Operand {
    return this.isSweeping ? -++this.temporaries : this.nextRegister++
  }

  private endPass(kind: Pass['kind'], { code, term, setting, result, firstPart }: Reducing = NO_REDUCING): void {
    if (this.instructions.length === 0 && kind !== 'reduce') return
    const { words, kept, registers } = encode(this.instructions, this.nextRegister, term)
    this.instructions = []
    this.registers = Math.max(this.registers, registers)
    const span = [this.words.length, this.words.push(...words)]
    const fields = [KINDS.indexOf(kind), ...span, code, kept, setting, result, firstPart]
    this.passes.push({ kind, instructions: words.length, words: fields })
  }
}

function codeIn(codes: ReadonlyMap<string, number>, name: string): number {
  const code = codes.get(name)
  if (code === undefined) throw new Error(`the interpreter has no code for ${name}`)
  return code
}
