// The results that the program has been handed since the last flush.
import { createdNodes, NONE, type Node, newMark } from './graph.js'

const MAX_NODES = 4096
const MAX_UPLOADED_BYTES = 64 * 2 ** 20
const BATCH_BYTES = 64 * 2 ** 20
const NEGLIGIBLE_BYTES = 4096

export const isPending = (node: Node): boolean => node.storage === null && node.size > 0

const baseOf = (node: Node): Node => node.base

function withNode(list: Node[] | null, node: Node): Node[] {
  list?.push(node)
  return list ?? [node]
}

function markPending(stack: Node[], mark: number): void {
  for (const root of stack) root.mark = mark
  for (let node = stack.pop(); node; node = stack.pop()) {
    const { inputs } = node
    for (let i = 0; i < inputs.length; i++) {
      if (inputs[i].mark === mark || inputs[i].storage !== null) continue
      inputs[i].mark = mark
      stack.push(inputs[i])
    }
  }
}

export class Backlog {
  // These two begin with their first node. An empty list made at a flush could grow old in that flush's sweep, and would
  // then keep the next flush's graph from every minor one.
  private results: Node[] | null = null
  private checks: Node[] | null = null
  private createdAtDrain = createdNodes()
  private uploadedBytes = 0

  /** Past these bounds, the pending graph is too deep or keeps too much alive. */
  get isFull(): boolean {
    return createdNodes() - this.createdAtDrain > MAX_NODES || this.uploadedBytes > MAX_UPLOADED_BYTES
  }

  get isClear(): boolean {
    return !this.results && !this.checks && !this.isFull
  }

  add(result: Node): void {
    const node = result.base
    if (node.exposed) return
    node.exposed = true
    if (isPending(node)) this.results = withNode(this.results, node)
  }

  addCheck(node: Node): void {
    this.checks = withNode(this.checks, node)
  }

  addUpload(bytes: number): void {
    this.uploadedBytes += bytes
  }

  takeChecks(): readonly Node[] {
    const checks = this.checks ?? NONE
    this.checks = null
    return checks
  }

  /** Leaves the results uncomputed. Each still has its recipe, should it be read. */
  abandon(): void {
    this.results = null
    this.createdAtDrain = createdNodes()
    this.uploadedBytes = 0
  }

  /**
   * Empties the backlog into batches of nodes to store, to be run from the last to the first: the results that
   * nothing else consumed, with `requested` in the batch that runs last. Most such results of a long loop are
   * already garbage, so each batch is small enough to be swept before the next needs the room.
   */
  drain(requested: readonly Node[], slack: number): Node[][] {
    const results = this.results ?? NONE
    this.abandon()

    const mark = newMark()
    let batch = requested.map(baseOf)
    if (!batch.every(isPending)) batch = batch.filter(isPending)
    const batches = [batch]
    if (results.length <= 1 && results[0] === batch[0]) return batches
    markPending(batch.slice(), mark)
    const room = Math.min(BATCH_BYTES, slack)
    let bytes = 0
    let group = -1
    for (let i = results.length - 1; i >= 0; i--) {
      const node = results[i]
      if (node.mark === mark || !isPending(node)) continue
      markPending([node], mark)
      if (bytes > 0 && bytes + node.bytes > room && node.bytes > NEGLIGIBLE_BYTES && node.group !== group) {
        batch = []
        batches.push(batch)
        bytes = 0
      }
      batch.push(node)
      bytes += node.bytes
      group = node.group
    }
    return batches
  }
}
