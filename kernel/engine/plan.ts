// A scheduled graph, and running one. Plans name nodes by their place in a Structure.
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
  /** Nodes that need memory before it, and intermediates that nothing needs after it. */
  readonly allocates: readonly number[]
  readonly releases: readonly number[]
  /** The least traffic and arithmetic that it can do. */
  readonly bytes: number
  readonly flops: number
}

export interface Schedule {
  readonly steps: readonly Step[]
  /** Nodes that keep their memory. */
  readonly kept: readonly number[]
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
    this.routines = backend.prepare(schedule.steps.map((step) => step.work))
    this.args = schedule.steps.map((step) => new Float64Array(step.operands.length + 1))
    this.addresses = new Float64Array(schedule.blockBytes.length)
  }

  /** If it throws, no node has changed. */
  run(nodes: readonly Node[], observer: StepObserver | null): void {
    const { addresses, memory } = this
    const { steps, kept, blockBytes } = this.schedule
    try {
      for (let i = 0; i < steps.length; i++) {
        if (i > 0) stopIfAsked()
        const step = steps[i]
        for (const node of step.allocates) addresses[node] = memory.allocate(blockBytes[node])
        this.launch(i, nodes, observer)
        for (const node of step.releases) this.release(node)
      }
    } catch (error) {
      for (let node = 0; node < addresses.length; node++) if (addresses[node]) this.release(node)
      throw error
    }
    for (const index of kept) {
      nodes[index].storage = memory.adopt(addresses[index], blockBytes[index])
      nodes[index].inputs = NONE
      addresses[index] = 0
    }
  }

  private release(node: number): void {
    this.memory.release(this.addresses[node], this.schedule.blockBytes[node])
    this.addresses[node] = 0
  }

  private launch(index: number, nodes: readonly Node[], observer: StepObserver | null): void {
    const step = this.schedule.steps[index]
    const routine = this.routines[index]
    const args = this.args[index]
    const { operands } = step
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
    this.backend.pace(step.bytes, step.flops)
  }
}
