// Checks for users' own tests.
import { type DType, isFloat } from '../engine/dtype.js'
import { optionsOf, variableFrom } from './arguments.js'
import { arange, tensor } from './creation.js'
import { where } from './functions.js'
import { transfer } from './host.js'
import type { Values } from './losses.js'
import { stream } from './ops/draws.js'
import { promote } from './promotion.js'
import { tagged } from './report.js'
import { requireNumber, sameShape, showPosition, showShape } from './shape.js'
import { Tensor, variableOf, variablesOf, wrap } from './tensor.js'
import { grad, noGrad } from './transforms.js'
import { detach } from './variable.js'

/** How close counts as equal: within `atol + rtol * |expected|`. */
export interface Tolerance {
  rtol?: number
  atol?: number
}

/** What `gradcheck` found for each input. */
export interface GradcheckReport {
  ok: boolean
  inputs: Array<{ analytic: Tensor; numeric: Tensor; maxError: number }>
}

/** PyTorch's defaults, as [rtol, atol]. Integers must be equal. */
const TOLERANCES: Partial<Record<DType, [number, number]>> = {
  float16: [1e-3, 1e-5],
  bfloat16: [1.6e-2, 1e-5],
  float32: [1.3e-6, 1e-5],
  float64: [1e-7, 1e-7],
}
const MAX_CHECKED_ELEMENTS = 2 ** 16

function isClose(actual: Tensor, expected: Tensor, rtol: number, atol: number): Tensor {
  if (rtol === 0 && atol === 0) return actual.eq(expected)
  const [a, b] = [actual.cast('float64'), expected.cast('float64')]
  return a.eq(b).or(a.sub(b).abs().le(b.abs().mul(rtol).add(atol)).and(b.isFinite()))
}

/**
 * Throws unless the shapes are equal and every element is close, naming the worst one. The default tolerance suits
 * `actual`'s dtype, as in PyTorch. NaN equals NaN only with `equalNaN`.
 */
export function assertClose(actual: Tensor, expected: Values, options?: Tolerance & { equalNaN?: boolean }): void {
  const op = 'assertClose'
  const x = detach(variableOf(op, actual))
  const [defaultRtol, defaultAtol] = TOLERANCES[x.dtype] ?? [0, 0]
  const { rtol = defaultRtol, atol = defaultAtol, equalNaN } = optionsOf(op, options, ['rtol', 'atol', 'equalNaN'])
  const y = transfer(detach(variableFrom(op, expected, 'float64', x.device)), x.device)
  if (!sameShape(x.shape, y.shape))
    throw new Error(`${op}: shapes differ: ${showShape(x.shape)} and ${showShape(y.shape)}`)
  const common = expected instanceof Tensor ? promote(x.dtype, y.dtype) : isFloat(x.dtype) ? x.dtype : 'float64'
  const [a, b] = [x, y].map((variable) => wrap(variable).flatten().cast(common))
  const isNear = isClose(a, b, requireNumber(op, 'rtol', rtol), requireNumber(op, 'atol', atol))
  const differs = (equalNaN ? isNear.or(a.isNaN().and(b.isNaN())) : isNear).not()
  const count = differs.sum().item()
  if (count === 0) return
  const worst = where(differs, a.cast('float64').sub(b).abs(), -1).argmax().item()
  const [found, wanted] = [a, b].map((side) => side.slice(worst).data()[0])
  throw new Error(
    `${op}: ${count} of ${x.size} elements differ; the worst, at position ${showPosition(worst, x.shape)}, ` +
      `is ${found} instead of ${wanted} (rtol ${rtol}, atol ${atol})`,
  )
}

/**
 * Compares the gradient of `fn(...inputs)` with central differences, in float64. A result of several elements is
 * summed with uneven weights first. Every call of `fn` sees the same random stream.
 */
export function gradcheck(
  fn: (...inputs: Tensor[]) => Tensor,
  inputs: readonly Tensor[],
  options?: Tolerance & { eps?: number },
): GradcheckReport {
  const { eps = 1e-6, rtol = 1e-3, atol = 1e-5 } = optionsOf('gradcheck', options, ['eps', 'rtol', 'atol'])
  const points = variablesOf('gradcheck', inputs).map((x) =>
    wrap(detach(x)).cast(isFloat(x.dtype) ? 'float64' : x.dtype),
  )
  const floats = points.filter((point) => isFloat(point.dtype))
  const size = floats.reduce((sum, point) => sum + point.size, 0)
  if (floats.length === 0 || size > MAX_CHECKED_ELEMENTS)
    throw new RangeError(
      `gradcheck: the inputs must have from 1 to ${MAX_CHECKED_ELEMENTS} float elements, not ${size}`,
    )
  const start = { ...stream }
  const total = (values: readonly Tensor[]): Tensor => {
    Object.assign(stream, start)
    const result = fn(...points.map((point) => values[floats.indexOf(point)] ?? point)).flatten()
    return result.mul(arange(result.size, { dtype: 'float64', device: result.device }).sin().mul(0.5).add(1)).sum()
  }
  const analytics = noGrad(() => grad(total)(floats))
  const results = floats.map((point, which) => {
    const like = { shape: point.shape, device: point.device }
    const values = point.data() as Float64Array
    const at = (i: number, step: number): number =>
      noGrad(() => total(floats.with(which, tensor(values.with(i, values[i] + step), like))).item())
    const numeric = tensor(
      values.map((_, i) => (at(i, eps) - at(i, -eps)) / (2 * eps)),
      like,
    )
    const analytic = analytics[which]
    return { analytic, numeric, maxError: point.size === 0 ? 0 : analytic.sub(numeric).abs().max().item() }
  })
  const ok = results.every(({ analytic, numeric }) => isClose(analytic, numeric, rtol, atol).all().item() === 1)
  return tagged('GradcheckReport', { ok, inputs: results })
}
