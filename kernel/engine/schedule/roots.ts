// Decides which pending nodes are kept, and which are roots: computed once by a task of their own. Every other
// node is written out again inside each task that needs it.
import type { Node } from '../graph.js'
import { repeats } from '../layout.js'
import type { Structure } from '../structure.js'
import { matricesOf } from './matrices.js'

const MAX_INLINED_COST = 48
/** What may be computed again for each element that a broadcast repeats it to. */
const MAX_REPEATED_COST = 4
const RANDOM_COST = 12
/** A recipe may keep this many times its own result's bytes alive, in this many buffers. */
const MAX_PINNED_RATIO = 8
const MAX_PINNED_BUFFERS = 64
const MAX_LARGE_INTERMEDIATES = 4

export interface Roots {
  /** Inputs first. */
  readonly pending: readonly Node[]
  readonly roots: Set<Node>
  readonly kept: Set<Node>
}

/** What writing a node out in full takes. */
interface Estimate {
  /** Ops and loads, and those of them that differ from element to element. */
  readonly all: number
  readonly varying: number
  /** Of the intermediates that it loads. */
  readonly awaitedBytes: number
  /** It is an elementwise function of a pending reduction. */
  readonly followsRows: boolean
}

const FUSED_KINDS = new Set(['constant', 'iota', 'random', 'view', 'op', 'cast', 'gather', 'check', 'reduce'])

export const runsAlone = ({ op }: Node): boolean => !FUSED_KINDS.has(op.kind)

/**
 * Every intermediate that a kernel loads is in memory at once. Fusing a whole running sum of matrix products would
 * take many times the memory that adding them in turn does.
 */
export const awaitsTooMuch = (bytes: number, largest: number, slack: number): boolean =>
  bytes > Math.max(slack, MAX_LARGE_INTERMEDIATES * largest)

/** The inputs that a node needs to find in memory. */
export function storedInputsOf(node: Node): readonly Node[] {
  const { kind } = node.op
  if (kind === 'gather') return [node.inputs[0]]
  if (kind === 'product') return matricesOf(node).map(({ source }) => source)
  if (kind === 'raw') return node.inputs.slice(0, node.inputs.length - node.settings[0])
  return runsAlone(node) && kind !== 'assemble' ? node.inputs : []
}

/** Coming back for a result shows that the program named it. Storing it also stops recipes from growing deeper. */
function keepReused(pending: readonly Node[], kept: Set<Node>): void {
  for (const node of pending) {
    if (node.stale) continue
    for (const { base } of node.inputs)
      if (base.stale && base.exposed && !base.storage && base.op.kind !== 'constant') kept.add(base)
  }
}

/** Stores a small result rather than let its recipe keep large inputs alive. */
function keepPinning(pending: readonly Node[], kept: Set<Node>): void {
  const pinnedBy = new Map<Node, readonly Node[]>()
  for (const node of pending) {
    const pinned = new Set<Node>()
    for (const input of node.inputs) for (const buffer of pinnedBy.get(input) ?? [input]) pinned.add(buffer)
    let bytes = 0
    for (const buffer of pinned) bytes += buffer.bytes
    const pinsTooMuch = bytes > MAX_PINNED_RATIO * node.bytes || pinned.size > MAX_PINNED_BUFFERS
    if ((node.exposed && pinsTooMuch) || (node.saved && runsAlone(node))) kept.add(node)
    if (!kept.has(node)) pinnedBy.set(node, [...pinned].slice(0, MAX_PINNED_BUFFERS + 1))
  }
}

export function findRoots({ nodes, wanted }: Structure, slack: number): Roots {
  const pending = nodes.filter((node) => !node.storage).sort((a, b) => a.serial - b.serial)
  const kept = new Set(nodes.slice(0, wanted))
  keepReused(pending, kept)
  keepPinning(pending, kept)

  const roots = new Set(kept)
  for (const node of pending) {
    if (runsAlone(node) || node.op.kind === 'reduce' || node.op.kind === 'check') roots.add(node)
    for (const input of storedInputsOf(node)) if (!input.storage) roots.add(input)
  }

  const estimates = new Map<Node, Estimate>()
  const estimateOf = (node: Node): Estimate =>
    (!roots.has(node) && estimates.get(node)) || {
      all: 1,
      varying: +(node.size > 1),
      awaitedBytes: node.storage ? 0 : node.bytes,
      followsRows: followsRows(node),
    }
  const followsRows = (node: Node): boolean =>
    !node.storage && (node.op.kind === 'reduce' || (estimates.get(node)?.followsRows ?? false))
  for (const node of pending) {
    const { kind } = node.op
    const [first] = node.inputs
    if (kind === 'view' && repeats(node.layouts[0]) && estimateOf(first).varying > MAX_REPEATED_COST) roots.add(first)
    // A reduction of row results: the rows' own kernel can combine them and write one value instead of several.
    if (kind === 'reduce' && first.size > 1 && estimateOf(first).followsRows) roots.add(first)
    const own = kind === 'view' || kind === 'constant' ? 0 : kind === 'random' ? RANDOM_COST : 1
    const inputs = node.inputs.map(estimateOf)
    const all = inputs.reduce((sum, input) => sum + input.all, own)
    const awaitedBytes = inputs.reduce((sum, input) => sum + input.awaitedBytes, 0)
    const isJoin = kind === 'op' && inputs.filter((input) => input.awaitedBytes > 0).length > 1
    if (all > MAX_INLINED_COST || (isJoin && awaitsTooMuch(awaitedBytes, node.bytes, slack))) roots.add(node)
    estimates.set(node, {
      all,
      awaitedBytes,
      varying: node.size > 1 ? inputs.reduce((sum, input) => sum + input.varying, own) : 0,
      followsRows: (kind === 'op' || kind === 'cast') && inputs.some((input) => input.followsRows),
    })
  }
  return { pending, roots, kept }
}
