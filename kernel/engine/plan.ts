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

export class Plan {
  private readonly routines: Routine[]
  private readonly args: Float64Array[]
  private readonly addresses: Float64Array

  constructor(
    private readonly schedule: Schedule,
    private readonly backend: Backend,
    private readonly memory: Memory,
  ) {
    const works = [...new Set(schedule.steps.map((step) => step.work))]
    const routines = new Map(backend.prepare(works).map((routine, i) => [works[i], routine]))
    this.routines = schedule.steps.map((step) => routines.get(step.work) as Routine)
    this.args = schedule.steps.map((step) => new Float64Array(step.operands.length + 1))
    this.addresses = new Float64Array(schedule.blockBytes.length)
  }

  /**
   * Empties `nodes` as it goes, so that a sweep in the middle of a long plan can take the results that the program
   * has dropped. If it throws, each node is either stored or still has its recipe.
   */
  run(nodes: Array<Node | null>, observer: StepObserver | null): void {
    const { addresses, memory } = this
    const { steps, isUsed, blockBytes } = this.schedule
    for (let index = 0; index < nodes.length; index++) {
      ;(nodes[index] as Node).stale = true
      if (!isUsed[index]) nodes[index] = null
    }
    try {
      for (let i = 0; i < steps.length; i++) {
        if (i > 0) stopIfAsked()
        const { allocates, finishes } = steps[i]
        for (let k = 0; k < allocates.length; k++) addresses[allocates[k]] = memory.allocate(blockBytes[allocates[k]])
        this.launch(i, nodes as Node[], observer)
        for (let k = 0; k < finishes.length; k++) {
          if (addresses[finishes[k]]) this.finish(finishes[k], nodes as Node[])
          nodes[finishes[k]] = null
        }
      }
    } catch (error) {
      for (let node = 0; node < addresses.length; node++) if (addresses[node]) this.release(node)
      throw error
    }
  }

  private finish(index: number, nodes: readonly Node[]): void {
    if (this.schedule.isKept[index]) {
      nodes[index].storage = this.memory.adopt(this.addresses[index], this.schedule.blockBytes[index])
      nodes[index].inputs = NONE
      this.addresses[index] = 0
    } else this.release(index)
  }

  private release(node: number): void {
    this.memory.release(this.addresses[node], this.schedule.blockBytes[node])
    this.addresses[node] = 0
  }

  private launch(index: number, nodes: readonly Node[], observer: StepObserver | null): void {
    const step = this.schedule.steps[index]
    const routine = this.routines[index]
    const args = this.args[index]
    const { operands, checks } = step
    for (let slot = 0; slot < operands.length; slot++) {
      const { node, byValue } = operands[slot]
      args[slot] = byValue ? nodes[node].value : this.addresses[node] || nodes[node].address
    }
    const { scratchBytes } = routine
    if (scratchBytes) args[operands.length] = this.memory.allocate(scratchBytes)
    try {
      if (observer)
        observer(
          step,
          this.backend.time(() => routine.run(args)),
        )
      else routine.run(args)
    } finally {
      if (scratchBytes) this.memory.release(args[operands.length], scratchBytes)
    }
    for (let k = 0; k < checks.length; k++) {
      const { device, check } = nodes[checks[k]]
      device.faults.launch(check as Check)
    }
    this.backend.pace(step.bytes, step.flops)
  }
}
