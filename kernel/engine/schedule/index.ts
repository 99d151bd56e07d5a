// From a pending graph to the steps that compute it: roots, tasks, groups, kernels, and when memory is needed.
import { dtypes, storedBytes } from '../dtype.js'
import type { Node } from '../graph.js'
import { reach } from '../layout.js'
import { blockBytes } from '../memory.js'
import type { Operand, Schedule, Step } from '../plan.js'
import type { Structure } from '../structure.js'
import { type Backend, type Bulk, HANDED_OVER, type Kernel, type Raw, type Work } from '../work.js'
import { fuse, isPerRow, spaceOf } from './fusion.js'
import { KernelBuilder } from './kernel.js'
import { matricesOf } from './matrices.js'
import { findRoots, runsAlone } from './roots.js'
import { type Task, tasksOf } from './tasks.js'
import { allTasksOf, type Bundle, joinTotals } from './totals.js'

type Draft = Omit<Step, 'allocates' | 'finishes' | 'checks'>

const MAX_NAMES = 6

const inMemory = (node: Node): Operand => ({ node: node.index, byValue: false })

interface Context {
  /** The roots that go to memory, and those of them that stay there. */
  readonly written: ReadonlySet<Node>
  readonly kept: ReadonlySet<Node>
  /** A loop repeats a few kernels many times. Sharing them lets the back end prepare each once. */
  readonly known: Map<string, Draft>
}

function kernelDraft(work: Kernel, operands: readonly Operand[]): Draft {
  const kernels = work.total ? [work, work.total.kernel] : [work]
  const values = kernels.flatMap((kernel) => kernel.values)
  const loads = values.filter(({ kind, slot }) => kind === 'load' && slot !== HANDED_OVER)
  const moves = [...loads, ...kernels.flatMap(({ stores }) => stores)]
  const bytes = moves.reduce((sum, { layout, stored }) => sum + reach(layout) * storedBytes[stored], 0)
  const nameOf = (reduces: boolean): string[] =>
    values
      .filter(({ kind }) => (reduces ? kind === 'reduce' : ['op', 'gather', 'random'].includes(kind)))
      .map(({ name, kind }) => name || kind)
  const names = [...new Set([...nameOf(true), ...nameOf(false)])]
  const name = names.slice(0, MAX_NAMES).join(' ') + (names.length > MAX_NAMES ? ' …' : '')
  return { name: name || 'copy', work, operands, bytes, flops: 0 }
}

function kernelStep(builder: KernelBuilder, known: Context['known']): Draft {
  const signature = builder.signature()
  const same = known.get(signature)
  if (same) return { ...same, operands: builder.operands }
  const draft = kernelDraft(builder.finish(), builder.operands)
  known.set(signature, draft)
  return draft
}

function builderOf(
  tasks: readonly Task[],
  { written, kept }: Context,
  rows?: { operands: Operand[]; result: Node },
): KernelBuilder {
  const space = spaceOf(tasks)
  const hasRows = tasks.some((task) => task.space)
  const builder = new KernelBuilder(space, hasRows, kept, rows?.operands)
  if (rows) builder.receive(rows.result)
  for (const task of tasks) {
    const { node, terms } = task
    const level = isPerRow(task, space) ? 'row' : 'element'
    const value = task.space ? builder.reduce(node, terms[0], terms[1]) : builder.valueOf(terms[0], level)
    builder.define(node, value)
    if (written.has(node)) builder.store(node, value, level)
  }
  return builder
}

function fusedStep({ tasks, total }: Bundle, context: Context): Draft {
  const builder = builderOf(tasks, context)
  if (!total) return kernelStep(builder, context.known)
  const { operands } = builder
  const kernel = builderOf(total.tasks, context, { operands, result: total.result }).finish()
  return kernelDraft({ ...builder.finish(), total: { kernel, result: builder.resultOf(total.result) } }, operands)
}

function assemblingSteps({ node, terms }: Task, { kept, known }: Context): Draft[] {
  return terms.map((term, part) => {
    const builder = new KernelBuilder({ outer: node.inputs[part].size, length: 1, inner: 1 }, false, kept)
    builder.store(node, builder.valueOf(term, 'element'), 'element', node.layouts[part])
    return kernelStep(builder, known)
  })
}

function rawWork({ op, dtype, inputs, settings, bytes }: Node): Raw {
  const [scalars, sharedBytes] = settings
  const types = inputs.map((input, i) => (i < inputs.length - scalars ? dtypes[input.dtype].stored : 'number'))
  const shape = { grid: settings.slice(2, 5), block: settings.slice(5), sharedBytes }
  return {
    kind: 'raw',
    name: op.name,
    source: op.source,
    ...shape,
    resultBytes: bytes,
    parameters: [dtypes[dtype].stored, ...types],
  }
}

function loneStep({ node, wholes }: Task): Draft {
  const { op, dtype, settings } = node
  const bytes = node.inputs.reduce((sum, input) => sum + Math.min(input.bytes, input.base.bytes), node.bytes)
  const draft = (work: Work, operands: Operand[], flops = 0): Draft => ({ name: op.name, work, operands, bytes, flops })
  if (op.kind === 'raw') {
    const inputs = node.inputs.map((input, i) => ({ node: input.index, byValue: i >= wholes.length }))
    return draft(rawWork(node), [inMemory(node), ...inputs])
  }
  const operands = [...wholes, node].map(inMemory)
  if (op.kind === 'product') {
    const [batch, rows, depth, columns, tf32] = settings
    const [left, right] = matricesOf(node).map(({ matrix }) => matrix)
    const work: Work = { kind: 'product', dtype, batch, rows, depth, columns, left, right, tf32: tf32 === 1 }
    return draft(work, operands, 2 * node.size * depth)
  }
  const [outer, length, inner, bins, firstRank, randomBits] = settings
  const [targetType, type] = [wholes[0], wholes[wholes.length - 1]].map((input) => dtypes[input.dtype].compute)
  const sharesTargets = wholes[0].size === length
  const kind = op.kind as Bulk['kind']
  return draft(
    { kind, space: { outer, length, inner }, type, targetType, sharesTargets, bins, firstRank, randomBits },
    operands,
  )
}

function draftsOf(bundle: Bundle, context: Context): Draft[] {
  const [first] = bundle.tasks
  if (first.node.op.kind === 'assemble') return assemblingSteps(first, context)
  return [runsAlone(first.node) ? loneStep(first) : fusedStep(bundle, context)]
}

/** The roots that some other step reads. */
function sharedRoots(bundles: readonly Bundle[]): Set<Node> {
  const shared = new Set<Node>()
  for (const tasks of bundles.map(allTasksOf)) {
    const inside = new Set(tasks.map((task) => task.node))
    for (const { loads, wholes } of tasks)
      for (const node of [...loads.map((load) => load.node), ...wholes])
        if (!node.storage && !inside.has(node)) shared.add(node)
  }
  return shared
}

export function schedule(structure: Structure, backend: Backend, slack: number): Schedule {
  const { nodes } = structure
  const roots = findRoots(structure, slack)
  const bundles = joinTotals(fuse(tasksOf(roots), backend, slack), backend)
  const { kept } = roots
  const written = sharedRoots(bundles)
  for (const node of written) if (node.saved) kept.add(node)
  for (const node of kept) written.add(node)

  const context: Context = { written, kept, known: new Map() }
  const steps = bundles.flatMap((bundle) => {
    const checks = allTasksOf(bundle)
      .filter(({ node }) => node.check)
      .map(({ node }) => node.index)
    return draftsOf(bundle, context).map(({ name, work, operands, bytes, flops }) => {
      return { name, work, operands, bytes, flops, checks, allocates: [] as number[], finishes: [] as number[] }
    })
  })
  const allocated = new Set<number>()
  const lastUse = new Map<number, (typeof steps)[number]>()
  for (const step of steps) {
    for (const node of step.checks) lastUse.set(node, step)
    for (const { node, byValue } of step.operands) {
      lastUse.set(node, step)
      if (byValue || nodes[node].storage || allocated.has(node)) continue
      allocated.add(node)
      step.allocates.push(node)
    }
  }
  for (const [node, step] of lastUse) step.finishes.push(node)
  return {
    steps,
    isUsed: nodes.map((node) => lastUse.has(node.index)),
    isKept: nodes.map((node) => kept.has(node)),
    blockBytes: nodes.map((node) => blockBytes(node.bytes)),
  }
}
