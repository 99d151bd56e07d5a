// Finds where a NaN or an infinity came from, by computing each op as it is called.
import { isFloat } from '../engine/dtype.js'
import type { Node } from '../engine/graph.js'
import { onInterrupt } from '../engine/interrupt.js'
import { watcher as backwards } from './backprop.js'
import { readScalar } from './host.js'
import { reshape } from './ops/basic.js'
import { isBounded } from './ops/elementwise.js'
import { all } from './ops/reductions.js'
import { tagged } from './report.js'
import type { Shape } from './shape.js'
import { watcher as forwards } from './tensor.js'
import { detach, tapesMade, type Variable } from './variable.js'

/** The op that first made a value that is not finite. */
export interface NonFiniteReport {
  op: string
  /** 'backward' if it was the op's gradient. */
  phase: 'forward' | 'backward'
  shape: Shape
  /** The file or cell, line and column of the call. */
  where: string
}

type Call = Pick<NonFiniteReport, 'op' | 'where'>

const TENSOR_FOLDER = new URL('.', import.meta.url).pathname
const OWN_FOLDER = new URL('..', import.meta.url).pathname
const STACK_FRAMES = 40

function currentCall(op?: string): Call {
  const limit = Error.stackTraceLimit
  Error.stackTraceLimit = STACK_FRAMES
  const frames = (new Error().stack ?? '').split('\n').slice(1)
  Error.stackTraceLimit = limit
  const located = frames.filter((frame) => /:\d+:\d+\)?$/.test(frame))
  const entry = located[located.findIndex((frame) => !frame.includes(TENSOR_FOLDER)) - 1] ?? ''
  const caller = located.find((frame) => !frame.includes(OWN_FOLDER)) ?? ''
  return {
    op: op ?? /(\w+)(?: \[as \w+\])? \(/.exec(entry)?.[1] ?? 'an op',
    where: caller.replace(/^\s*at (?:.*? \((.*)\)|(.*))$/, '$1$2'),
  }
}

function stop(): void {
  forwards.onResult = backwards.onGradient = null
}
onInterrupt(stop)

/**
 * Runs `fn`, which may call `backward()`, and names the op behind the last NaN or infinity that it made; null if it
 * made none. An infinity that later ops absorb, as softmax does a mask's, is not blamed for what follows.
 */
export function findNonFinite(fn: () => unknown): NonFiniteReport | null {
  const causes = new WeakMap<Node, NonFiniteReport>()
  const calls: Array<Call & { tapesMade: number }> = []
  let latest: NonFiniteReport | null = null

  const examine = (x: Variable, own: NonFiniteReport): void => {
    if (!isFloat(x.dtype) || x.size === 0) return
    const sources = new Set([x.node])
    for (const node of sources) for (const input of node.inputs) sources.add(input)
    const inherited = [...sources].flatMap((node) => causes.get(node) ?? [])
    x.device.flush([x.node])
    if (readScalar(all(isBounded(reshape(detach(x), [x.size])), [0]))) return
    latest = inherited[0] ?? own
    causes.set(x.node.base, latest)
  }
  forwards.onResult = (result, op) => {
    const call = currentCall(op)
    calls.push({ ...call, tapesMade: tapesMade() })
    examine(result, { ...call, phase: 'forward', shape: result.shape })
  }
  backwards.onGradient = (gradient, { serial }) => {
    const { op, where } = calls.find((call) => serial < call.tapesMade) ?? currentCall()
    examine(gradient, { op, where, phase: 'backward', shape: gradient.shape })
  }
  try {
    fn()
  } finally {
    stop()
  }
  return latest && tagged('NonFiniteReport', latest)
}
