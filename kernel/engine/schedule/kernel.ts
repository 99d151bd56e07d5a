// Turns a group's terms into a kernel's values, each computed once and at the outermost level that it can be.
import { type DType, dtypes } from '../dtype.js'
import type { Node } from '../graph.js'
import { dense, isConstant, join, keyOf, type Layout, split } from '../layout.js'
import type { Operand } from '../plan.js'
import { HANDED_OVER, type Kernel, type Level, type Space, type Store, sizeOf, type Value } from '../work.js'
import type { Term } from './tasks.js'

const LEVELS: readonly Level[] = ['uniform', 'row', 'element']
const ROUNDING: Partial<Record<DType, string>> = { float16: 'roundToFloat16', bfloat16: 'roundToBfloat16' }
const NOWHERE = dense(1)

type Fields = Pick<Value, 'kind' | 'type'> & Partial<Value>

export class KernelBuilder {
  private readonly values = new Map<string, Value>()
  private readonly stores: Store[] = []
  private readonly results = new Map<Node, Value>()
  private readonly converted = { row: new Map<Term, Value>(), element: new Map<Term, Value>() }
  private extent: number

  constructor(
    private readonly space: Space,
    private readonly hasRows: boolean,
    private readonly kept: ReadonlySet<Node>,
    readonly operands: Operand[] = [],
  ) {
    this.extent = sizeOf(space)
  }

  /** Later terms that load `node` get this value instead. */
  define(node: Node, value: Value): void {
    this.results.set(node, value)
  }

  /** Later terms that load `node` get it from the kernel that this one totals. */
  receive(node: Node): void {
    const fields = { type: node.traits.compute, slot: HANDED_OVER, layout: dense(node.size) }
    this.define(node, this.add({ kind: 'load', level: 'element', ...fields }))
  }

  resultOf(node: Node): Value {
    return this.results.get(node) as Value
  }

  reduce(node: Node, operand: Term, setting: Term): Value {
    const args = [this.valueOf(operand, 'element'), this.valueOf(setting, 'row')]
    const { name, source } = node.op
    const type = dtypes[node.dtype].compute
    return this.rounded(
      node,
      this.add({ kind: 'reduce', type, name, source, args, level: 'row', phase: args[0].phase + 1 }),
    )
  }

  store(node: Node, result: Value, level: Store['level'], layout: Layout = dense(node.size)): void {
    // Storing a half type rounds by itself.
    const value = result.name === ROUNDING[node.dtype] ? result.args[0] : result
    const { stored } = node.traits
    this.stores.push({ value, level, layout, slot: this.slotOf(node, false), stored, isKept: this.kept.has(node) })
  }

  /** `over` says which index the term's layouts start from. */
  valueOf(term: Term, over: Store['level']): Value {
    let value = this.converted[over].get(term)
    if (!value) {
      value = this.convert(term, over)
      this.converted[over].set(term, value)
    }
    return value
  }

  finish(): Kernel {
    const { space, stores, extent } = this
    const values = [...this.values.values()]
    const reductions = Math.max(0, ...values.map((value) => value.phase))
    const lateStore = stores.some(({ level, value }) => level === 'element' && value.phase === reductions)
    const lateValue = values.some(({ level, phase }) => level === 'element' && phase === reductions)
    const phases = Math.max(1, reductions + Number(lateStore || lateValue))
    return { kind: 'kernel', space, values, stores, reductions, phases, extent }
  }

  /** Equal for two builders whose kernels differ only in their operands. */
  signature(): string {
    const { outer, length, inner } = this.space
    const stores = this.stores.map(
      ({ value, level, layout, slot, stored, isKept }) =>
        `${value.id} ${level} ${keyOf(layout)} ${slot} ${stored} ${isKept}`,
    )
    return [outer, length, inner, this.extent, ...this.values.keys(), ...stores].join()
  }

  private convert({ node, layout, isLoad, args: terms }: Term, over: Store['level']): Value {
    const { compute: type, stored } = dtypes[node.dtype]
    if (isLoad) {
      const inside = this.results.get(node)
      return (
        inside ?? this.add({ kind: 'load', type, stored, slot: this.slotOf(node, false), ...this.place(layout, over) })
      )
    }
    const args = terms.map((term) => this.valueOf(term, over))
    const { kind, name, source } = node.op
    switch (kind) {
      case 'constant':
        return this.add({ kind, type, slot: this.slotOf(node, true) })
      case 'iota':
      case 'random':
        this.extent = Math.max(this.extent, node.size)
        return this.add({ kind, type, args, ...this.place(layout, over) })
      case 'gather':
        return this.add({
          kind,
          type,
          args,
          stored,
          stride: node.settings[0],
          slot: this.slotOf(node.inputs[0], false),
        })
      case 'check':
        return this.add({ kind, type, args })
      case 'cast':
        return this.rounded(node, args[0].type === type ? args[0] : this.add({ kind, type, args }))
      default:
        return name === 'copy' ? args[0] : this.rounded(node, this.add({ kind: 'op', type, args, name, source }))
    }
  }

  private rounded(node: Node, value: Value): Value {
    const name = ROUNDING[node.dtype]
    return name ? this.add({ kind: 'op', type: 'f32', name, args: [value] }) : value
  }

  private place(layout: Layout, over: Store['level']): { level: Level; layout: Layout } {
    if (isConstant(layout)) return { level: 'uniform', layout: { ...NOWHERE, offset: layout.offset } }
    const { outer, length, inner } = this.space
    const parts = over === 'element' && this.hasRows ? split(layout, [outer, length, inner]) : null
    return parts && isConstant(parts[1]) ? { level: 'row', layout: join(parts[0], parts[2]) } : { level: over, layout }
  }

  private slotOf(node: Node, byValue: boolean): number {
    if (!byValue) this.extent = Math.max(this.extent, node.size)
    const slot = this.operands.findIndex((operand) => operand.node === node.index && operand.byValue === byValue)
    return slot >= 0 ? slot : this.operands.push({ node: node.index, byValue }) - 1
  }

  private add(fields: Fields): Value {
    const args = fields.args ?? []
    const value: Value = {
      id: this.values.size,
      args,
      level: LEVELS[Math.max(0, ...args.map((arg) => LEVELS.indexOf(arg.level)))],
      phase: Math.max(0, ...args.map((arg) => arg.phase)),
      name: '',
      source: '',
      slot: 0,
      stored: fields.type,
      layout: NOWHERE,
      stride: 0,
      ...fields,
    }
    const { kind, type, stored, name, slot, level, phase, layout, stride } = value
    let key = `${kind} ${type} ${stored} ${name} ${slot} ${level} ${phase} ${stride} ${keyOf(layout)}`
    for (const arg of args) key += ` ${arg.id}`
    if (!this.values.has(key)) this.values.set(key, value)
    return this.values.get(key) as Value
  }
}
