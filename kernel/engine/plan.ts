// A scheduled graph, and running one. Plans name nodes by their place in a Structure.
import type { Check } from './faults.js'
import { NONE, type Node } from './graph.js'
import { stopIfAsked } from './interrupt.js'
import type { Memory } from './memory.js'
import type { Backend, Routine, Work } from './work.js'

export interface Operand {
  readonly node: number
  /** A constant's number instead of an address. */
  readonly byValue: boolean
}

export interface Step {
  readonly name: string
  readonly work: Work
  readonly operands: readonly Operand[]
  /** Nodes that need memory before it, and nodes that no later step uses. */
  readonly allocates: readonly number[]
  readonly finishes: readonly number[]
  /** The check nodes that it computes. */
  readonly checks: readonly number[]
  /** The least traffic and arithmetic that it can do. */
  readonly bytes: number
  readonly flops: number
}

export interface Schedule {
  readonly steps: readonly Step[]
  /** For each node: whether some step names it, and whether it keeps its memory. */
  readonly isUsed: readonly boolean[]
  readonly isKept: readonly boolean[]
  readonly blockBytes: readonly number[]
}

export type StepObserver = (step: Step, microseconds: number) => void

/** A graph that has come this often is part of a loop. */
const RUNS_BEFORE_REPLAY = 3

/** A step as the plan runs it. */
interface Stage {
  readonly step: Step
  routine: Routine
  /** Where in the plan's values each argument is. */
  readonly sources: Int32Array
  readonly args: Float64Array
  /** Of the nodes that it finishes: those that keep their block, return it, or never had one. */
  readonly keeps: readonly number[]
  readonly releases: readonly number[]
  readonly drops: readonly number[]
}

const isStandingIn = ({ routine }: Stage): boolean => routine.successor !== undefined

export class Plan {
  private readonly stages: Stage[]
  /** Each node's address, and after those each node's number. */
  private readonly values: Float64Array
  private readonly blockBytes: readonly number[]
  /** The nodes whose addresses and whose numbers each run begins with, and those that no step names. */
  private readonly stored: number[] = []
  private readonly constants: number[] = []
  private readonly unused: number[] = []
  private hasStandIns: boolean
  private runs = 0

  /** Only the first `given` of the scheduled nodes will be in the graphs that it runs. The rest came from calls. */
  constructor(
    { steps, isUsed, isKept, blockBytes }: Schedule,
    nodes: readonly Node[],
    given: number,
    private readonly backend: Backend,
    private readonly memory: Memory,
  ) {
    const works = [...new Set(steps.map((step) => step.work))]
    const allocated = new Set(steps.flatMap((step) => step.allocates))
    const keepsBlock = (node: number): boolean => node < given && isKept[node]
    const keptBytes = [...allocated].filter(keepsBlock).reduce((sum, node) => sum + blockBytes[node], 0)
    const routines = new Map(backend.prepare(works, keptBytes).map((routine, i) => [works[i], routine]))
    this.blockBytes = blockBytes
    this.values = new Float64Array(2 * nodes.length)
    for (const [index, { storage, op, value }] of nodes.entries()) {
      if (index >= given) this.values[nodes.length + index] = value
      else if (!isUsed[index]) this.unused.push(index)
      else if (storage) this.stored.push(index)
      else if (op.kind === 'constant') this.constants.push(index)
    }
    this.stages = steps.map((step) => ({
      step,
      routine: routines.get(step.work) as Routine,
      sources: Int32Array.from(step.operands, ({ node, byValue }) => (byValue ? nodes.length + node : node)),
      args: new Float64Array(step.operands.length + 1),
      keeps: step.finishes.filter((node) => allocated.has(node) && keepsBlock(node)),
      releases: step.finishes.filter((node) => allocated.has(node) && !keepsBlock(node)),
      drops: step.finishes.filter((node) => node < given),
    }))
    this.hasStandIns = this.stages.some(isStandingIn)
  }

  /**
   * Empties `nodes` as it goes, so that a sweep in the middle of a long plan can take the results that the program
   * has dropped. If it throws, each node is either stored or still has its recipe.
   */
  run(nodes: Array<Node | null>, observer: StepObserver | null): void {
    const { stages, values, blockBytes, memory } = this
    // A profile is of the compiled kernels.
    if (this.hasStandIns) this.replaceStandIns(observer !== null)
    else if (this.runs++ === RUNS_BEFORE_REPLAY) this.replayFromNowOn()
    this.takeInputs(nodes)
    try {
      for (let i = 0; i < stages.length; i++) {
        if (i > 0) stopIfAsked()
        const stage = stages[i]
        const { allocates } = stage.step
        for (let k = 0; k < allocates.length; k++) values[allocates[k]] = memory.allocate(blockBytes[allocates[k]])
        this.launch(stage, nodes as Node[], observer)
        this.finish(stage, nodes)
      }
    } catch (error) {
      for (const { step } of stages) for (const node of step.allocates) if (values[node]) this.release(node)
      throw error
    }
  }

  private replaceStandIns(waits: boolean): void {
    for (const stage of this.stages) stage.routine = stage.routine.successor?.(waits) ?? stage.routine
    this.hasStandIns = this.stages.some(isStandingIn)
  }

  private replayFromNowOn(): void {
    const routines = this.backend.replaying?.(this.stages.map(({ routine }) => routine)) ?? []
    for (const [i, routine] of routines.entries()) this.stages[i].routine = routine
  }

  private takeInputs(given: Array<Node | null>): void {
    const { values, stored, constants, unused } = this
    const nodes = given as Node[]
    const numbers = this.blockBytes.length
    for (let i = 0; i < nodes.length; i++) nodes[i].stale = true
    for (let i = 0; i < stored.length; i++) values[stored[i]] = nodes[stored[i]].address
    for (let i = 0; i < constants.length; i++) values[numbers + constants[i]] = nodes[constants[i]].value
    for (let i = 0; i < unused.length; i++) given[unused[i]] = null
  }

  private launch({ step, routine, sources, args }: Stage, nodes: readonly Node[], observer: StepObserver | null): void {
    const { values } = this
    for (let slot = 0; slot < sources.length; slot++) args[slot] = values[sources[slot]]
    const { scratchBytes } = routine
    if (scratchBytes) args[sources.length] = this.memory.allocate(scratchBytes)
    try {
      if (observer) this.observe(step, routine, args, observer)
      else routine.run(args)
    } finally {
      if (scratchBytes) this.memory.release(args[sources.length], scratchBytes)
    }
    const { checks } = step
    for (let k = 0; k < checks.length; k++) {
      const { device, check } = nodes[checks[k]]
      device.faults.launch(check as Check)
    }
    this.backend.pace(step.bytes, step.flops)
  }

  private observe(step: Step, routine: Routine, args: Float64Array, observer: StepObserver): void {
    const microseconds = this.backend.time(() => routine.run(args))
    observer(step, microseconds)
  }

  private finish({ keeps, releases, drops }: Stage, nodes: Array<Node | null>): void {
    const { values } = this
    for (let k = 0; k < keeps.length; k++) {
      const node = nodes[keeps[k]] as Node
      node.storage = this.memory.adopt(values[keeps[k]], this.blockBytes[keeps[k]])
      node.inputs = NONE
      values[keeps[k]] = 0
    }
    for (let k = 0; k < releases.length; k++) this.release(releases[k])
    for (let k = 0; k < drops.length; k++) nodes[drops[k]] = null
  }

  private release(node: number): void {
    this.memory.release(this.values[node], this.blockBytes[node])
    this.values[node] = 0
  }
}
