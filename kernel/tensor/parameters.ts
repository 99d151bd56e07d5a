// The one kind of tensor that changes: accumulating its gradient, and replacing its value.
import * as build from '../engine/build.js'
import type { Device } from '../engine/device.js'
import { isFloat } from '../engine/dtype.js'
import type { Node } from '../engine/graph.js'
import { uninterrupted } from '../engine/interrupt.js'
import { backpropagate, exposeTogether, release, tapesBehind } from './backprop.js'
import { cast, fullLike } from './ops/basic.js'
import { add, ne, where } from './ops/elementwise.js'
import { SCALAR, sameShape, showShape } from './shape.js'
import { commonDevice, detach, Tape, Variable, withRecording } from './variable.js'

/** Stored at once, so that a loop's first step is planned like all the others. */
export function leafOf(op: string, { node, shape, dtype, device }: Variable, requiresGrad: boolean): Variable {
  if (requiresGrad && !isFloat(dtype))
    throw new TypeError(`${op}: only a float tensor can require a gradient, not ${dtype}`)
  device.faults.review(node)
  const value = node.base === node && !build.isConstantNode(node) ? node : build.copy(node)
  if (!value.storage) device.flush([value])
  return new Variable(value, shape, requiresGrad ? new Tape(true) : null)
}

function requireFit(op: string, parameter: Variable, value: Variable): void {
  commonDevice(op, [parameter, value])
  if (!sameShape(parameter.shape, value.shape))
    throw new RangeError(
      `${op}: the parameter has shape ${showShape(parameter.shape)}, the value ${showShape(value.shape)}`,
    )
}

/** A gradient that came from a bad label counts as never having been taken. */
export function gradientOf(leaf: Tape): Variable | null {
  if (leaf.gradient?.device.faults.isSpoiled(leaf.gradient.node)) leaf.gradient = null
  return leaf.gradient
}

export function setGradient(parameter: Variable, gradient: Variable | null): void {
  if (!parameter.tape?.isLeaf) throw new TypeError('grad: only a parameter that requires a gradient has one to set')
  if (gradient) requireFit('grad', parameter, gradient)
  parameter.tape.gradient = gradient && cast(detach(gradient), parameter.dtype)
}

const isLeaf = (tape: Tape): boolean => tape.isLeaf

export function backward(root: Variable, given: Variable | undefined): void {
  if (!root.tape)
    throw new Error('backward: this tensor depends on no parameter; make one with wb.parameter(t) or requiresGrad')
  if (given ? !sameShape(given.shape, root.shape) : root.size !== 1)
    throw new RangeError(
      `backward: a tensor of shape ${showShape(root.shape)} needs a gradient of that shape` +
        (given ? `, not ${showShape(given.shape)}` : '; or reduce it to one number first, as with .sum()'),
    )
  commonDevice('backward', [root, given ?? root])
  const { tapes } = tapesBehind(root.tape)
  withRecording(false, () => {
    const seed = given ? cast(detach(given), root.dtype) : fullLike(root, 1)
    const found = backpropagate(tapes, seed, isLeaf)
    const totals = found.map((pair) => {
      const earlier = gradientOf(pair[0])
      return earlier ? add(earlier, pair[1]) : detach(pair[1])
    })
    uninterrupted(() => {
      release(tapes)
      for (let i = 0; i < found.length; i++) found[i][0].gradient = totals[i]
      exposeTogether(totals)
    })
  })
}

export interface Update {
  readonly current: Variable
  readonly next: Variable
  readonly commit: (value: Variable) => void
}

/** Keeps the current values if a check that the host has not yet heard about has failed on the device. */
function guarded(device: Device, updates: readonly Update[]): Node[] {
  const nodes = updates.map(({ current, next }) => cast(next, current.dtype).node)
  for (const node of nodes) device.faults.review(node)
  const flag = device.faultFlag(nodes)
  if (!flag) return nodes
  const hasFailed = ne(new Variable(flag, SCALAR), 0)
  return updates.map(({ current }, i) => {
    // A spoiled value is not worth keeping, and must be possible to replace.
    if (device.faults.isSpoiled(current.node)) return nodes[i]
    const { node } = where(hasFailed, current, new Variable(nodes[i], current.shape))
    node.doubts = current.node.doubts
    return node
  })
}

/** Computes the values of one device after another, and commits them once the last has been computed. */
function replace(updates: readonly Update[]): void {
  const { device } = updates[0].current
  const own = updates.filter(({ current }) => current.device === device)
  const nodes = guarded(device, own).map((node) => (node.base === node ? node : build.copy(node)))
  device.flush(nodes)
  if (own.length < updates.length) replace(updates.filter(({ current }) => current.device !== device))
  for (let i = 0; i < own.length; i++) own[i].commit(new Variable(nodes[i], own[i].current.shape, own[i].current.tape))
}

/** Replaces all the values or none. */
export function update(updates: readonly Update[]): void {
  for (const { current, next } of updates) requireFit('assign', current, next)
  if (updates.length > 0) withRecording(false, () => uninterrupted(() => replace(updates)))
}
