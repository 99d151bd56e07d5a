// One device's pending work, plans and memory.
import { LRUCache } from 'lru-cache'
import { Backlog, isPending } from './backlog.js'
import { constant, data, readable } from './build.js'
import { type DType, itemSize } from './dtype.js'
import { expanded } from './expansion.js'
import { awaitsLaunch, type Check, Faults } from './faults.js'
import { NONE, type Node } from './graph.js'
import { uninterrupted } from './interrupt.js'
import { blockBytes, Memory, Storage } from './memory.js'
import { Plan, type StepObserver } from './plan.js'
import { schedule } from './schedule/index.js'
import { copyDescription, hashOfDescription, matchesDescription, type Structure, structureOf } from './structure.js'
import type { Backend } from './work.js'

const MAX_PLANS = 4096
const MAX_PLANNED_NODES = 200_000
const MAX_UNCONFIRMED_CHECKS = 1024

export type Writer = (bytes: Uint8Array, byteOffset: number) => void

interface Planned {
  readonly description: Float64Array
  readonly plan: Plan
  /** The hash of the graph that followed it last time. In a loop that is the next one again, and needs no hashing. */
  next: number
}

const isUnstored = (node: Node): boolean => node.storage === null
const hasPendingBase = (node: Node): boolean => isPending(node.base)

export class Device {
  readonly name: string
  readonly backlog: Backlog = new Backlog()
  readonly memory: Memory
  readonly faults: Faults
  /** Set while profiling. */
  observer: StepObserver | null = null
  /** How many graphs have missed the plan cache. */
  scheduled = 0
  /** Whether it has been given work since it was last waited for. */
  private isBusy = false
  private latest: Planned | undefined
  private readonly plans = new LRUCache<number, Planned>({
    max: MAX_PLANS,
    maxSize: MAX_PLANNED_NODES,
  })

  constructor(readonly backend: Backend) {
    this.name = backend.info.device
    this.memory = new Memory(backend)
    this.faults = new Faults(backend)
  }

  /** Notes that the program now holds this node. */
  expose(node: Node): void {
    this.backlog.add(node)
    if (this.backlog.isFull) this.flush(NONE)
  }

  createCheck(describe: Check['describe']): Check {
    if (this.faults.unconfirmed >= MAX_UNCONFIRMED_CHECKS) this.synchronize()
    return this.faults.create(describe)
  }

  /** Starts computing `requested`, and with it every pending result that nothing has consumed. */
  flush(requested: readonly Node[]): void {
    if (this.backlog.isClear && !requested.some(hasPendingBase)) return
    uninterrupted(() => this.runBacklog(requested))
  }

  synchronize(): void {
    uninterrupted(() => {
      this.memory.noteActivity()
      this.flush(NONE)
      if (this.faults.unconfirmed === 0) return this.awaitLaunched()
      this.isBusy = false
      this.faults.readAndConfirm(NONE, NONE)
    })
  }

  /** Waits for the work that has been started. With none it does nothing, so a crashed GPU troubles only its users. */
  awaitLaunched(): void {
    if (!this.isBusy) return
    this.isBusy = false
    this.backend.synchronize()
  }

  /**
   * A float64 scalar that is not 0 if a check made so far, or one behind `values`, has failed; null if none can have.
   * It is a window on the device's record, so flush what uses it before making another check.
   */
  faultFlag(values: readonly Node[]): Node | null {
    if (this.faults.unconfirmed === 0 && !values.some(awaitsLaunch)) return null
    uninterrupted(() => {
      this.run(this.backlog.takeChecks(), NONE)
      const unchecked = values.filter(awaitsLaunch)
      if (unchecked.length > 0) this.flush(unchecked)
    })
    return data(this, 'float64', 1, new Storage(this.backend.faultAddress))
  }

  /** `fill` must write every byte. */
  upload(dtype: DType, size: number, fill: (write: Writer) => void): Node {
    if (size === 0) return constant(this, dtype, 0, 0)
    if (this.backlog.isFull) this.flush(NONE)
    const total = size * itemSize(dtype)
    const block = blockBytes(total)
    const storage = uninterrupted(() => this.memory.adopt(this.memory.allocate(block), block))
    this.backlog.addUpload(total)
    let isOpen = true
    try {
      fill((bytes, byteOffset) => {
        if (!isOpen) throw new Error('a tensor cannot be written to once it has been made')
        if (!Number.isInteger(byteOffset) || byteOffset < 0 || byteOffset + bytes.length > total)
          throw new RangeError(`cannot write ${bytes.length} bytes at ${byteOffset} into a tensor of ${total} bytes`)
        if (bytes.length > 0) this.backend.write(storage.address + byteOffset, bytes)
      })
    } finally {
      isOpen = false
    }
    return data(this, dtype, size, storage)
  }

  /** Computes the nodes and fills each target with its node's bytes, from `byteOffset` on. */
  read(nodes: readonly Node[], targets: readonly Uint8Array[], byteOffset = 0): void {
    for (const node of nodes) this.faults.review(node)
    const sources = nodes.map(readable)
    uninterrupted(() => {
      this.runBacklog(sources)
      const addresses = sources.map((source) => source.address + byteOffset)
      // Reading waits for all of it, and reports a crash.
      if (targets.some((target) => target.length > 0)) this.isBusy = false
      this.faults.readAndConfirm(addresses, targets)
    })
  }

  /** Starts computing one node and nothing else, so that an error can only be its own. */
  runAlone(node: Node): void {
    uninterrupted(() => this.run([node.base], NONE))
  }

  private runBacklog(requested: readonly Node[]): void {
    const checks = this.backlog.takeChecks()
    const batches = this.backlog.drain(requested, this.memory.slack)
    for (let batch = batches.pop(); batch; batch = batches.pop()) this.run(batch, batches.length ? NONE : checks)
  }

  private run(wanted: readonly Node[], checks: readonly Node[]): void {
    const pending = wanted.every(isUnstored) ? wanted : wanted.filter(isUnstored)
    const unchecked = checks.length === 0 ? checks : checks.filter((node) => node.check?.state === 'waiting')
    if (pending.length + unchecked.length === 0) return
    const structure = structureOf(pending, unchecked)
    const plan = this.planFor(structure)
    this.isBusy = true
    plan.run(structure.nodes, this.observer)
  }

  private planFor(structure: Structure): Plan {
    const { latest } = this
    let planned = latest && this.cached(latest.next)
    if (!planned) {
      const hash = hashOfDescription()
      planned = this.cached(hash) ?? this.planAnew(structure, hash)
      if (latest) latest.next = hash
    }
    this.latest = planned
    return planned.plan
  }

  private cached(hash: number): Planned | undefined {
    // A wrong guess must not count as a use.
    const planned = this.plans.peek(hash)
    return planned && matchesDescription(planned.description) ? this.plans.get(hash) : undefined
  }

  private planAnew(structure: Structure, hash: number): Planned {
    // An evicted plan keeps its kernels loaded until it is collected, and V8 does not know what they cost.
    if (++this.scheduled % MAX_PLANS === 0) this.memory.sweepAll()
    const description = copyDescription()
    const whole = expanded(structure)
    const { backend, memory } = this
    const plan = new Plan(schedule(whole, backend, memory.slack), whole.nodes, structure.nodes.length, backend, memory)
    const planned = { description, plan, next: hash }
    this.plans.set(hash, planned, { size: whole.nodes.length })
    return planned
  }
}
