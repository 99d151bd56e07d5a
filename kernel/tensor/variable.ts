// What ops work on: a node with a shape and, while gradients are being recorded, how it was made.
import type { Device } from '../engine/device.js'
import { type DType, isFloat } from '../engine/dtype.js'
import { NONE, type Node } from '../engine/graph.js'
import { onInterrupt } from '../engine/interrupt.js'
import type { Region } from './ops/views.js'
import type { Shape } from './shape.js'

/** Gives the gradient for the input at `position` from the gradient for the result. */
export type Rule = (gradient: Variable, position: number, result: Variable) => Variable

let tapeCount = 0

export class Tape {
  readonly serial: number = tapeCount++
  /** Null for a leaf, and once `backward` has released it. */
  step: { readonly inputs: readonly Variable[]; readonly rule: Rule; readonly result: Variable } | null = null
  /** Set for a slice, whose gradient belongs in this region of its input's. */
  region: Region | null = null
  /** What a parameter has accumulated. */
  gradient: Variable | null = null
  /** Scratch for walks over the tapes. */
  mark = 0
  place = 0

  constructor(readonly isLeaf: boolean) {}
}

export class Variable {
  constructor(
    readonly node: Node,
    readonly shape: Shape,
    readonly tape: Tape | null = null,
  ) {}

  get dtype(): DType {
    return this.node.dtype
  }

  get size(): number {
    return this.node.size
  }

  get device(): Device {
    return this.node.device
  }
}

let recording = true
onInterrupt(() => {
  recording = true
})

export const isRecording = (): boolean => recording

export function withRecording<T>(enabled: boolean, work: () => T): T {
  const before = recording
  recording = enabled
  try {
    return work()
  } finally {
    recording = before
  }
}

export const tapesMade = (): number => tapeCount

export const detach = (x: Variable): Variable => (x.tape ? new Variable(x.node, x.shape) : x)

const hasTape = (x: Variable): boolean => x.tape !== null

/** The result of an op, on the tape if any of its inputs is. */
export function record(node: Node, shape: Shape, inputs: readonly Variable[] = NONE, rule?: Rule): Variable {
  if (!recording || !rule || !inputs.some(hasTape) || !isFloat(node.dtype)) return new Variable(node, shape)
  const tape = new Tape(false)
  const result = new Variable(node, shape, tape)
  tape.step = { inputs, rule, result }
  node.base.saved = true
  for (const input of inputs) input.node.base.saved = true
  return result
}

/** Gives a composed value its own gradient rule, where that is faster or more exact than the composed one. */
export const withGradient = (value: Variable, inputs: readonly Variable[], rule: Rule): Variable =>
  record(value.node, value.shape, inputs, rule)

export function commonDevice(op: string, operands: ReadonlyArray<Variable | number>): Device | undefined {
  let device: Device | undefined
  for (const operand of operands) {
    if (typeof operand === 'number') continue
    if (device && device !== operand.device)
      throw new Error(
        `${op}: tensors are on different devices: ${device.name} and ${operand.device.name}; move one with .to()`,
      )
    device = operand.device
  }
  return device
}
