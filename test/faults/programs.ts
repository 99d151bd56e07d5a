// Random programs against plain arrays of dual numbers, with reads, assignments, collections and faults in between.
// Each element is [value, derivative], the derivative being along one fixed direction of the parameter.
import fc from 'fast-check'
import { expect } from 'vitest'
import { sweep } from '../../kernel/engine/collector.js'
import * as wb from '../../kernel/index.js'
import { expectClose, valuesOf } from '../engine/reference.js'

const SIDE = 5
const PLACES = [...Array(SIDE).keys()]
const DIRECTION = valuesOf(SIDE * SIDE, 9)
const ROWS = [3, 0, 3, -1, 1]

const plus = ([a, da], [b, db]) => [a + b, da + db]
const times = ([a, da], [b, db]) => [a * b, da * b + a * db]
const sine = ([a, da]) => [Math.sin(a), Math.cos(a) * da]
const sumOf = (term) => PLACES.map(term).reduce(plus)
const matrixOf = (element) => PLACES.map((i) => PLACES.map((j) => element(i, j)))
const valuesIn = (matrix) => matrix.flat().map(([value]) => value)
const tensorOf = (values) => wb.tensor(values, { shape: [SIDE, SIDE], dtype: 'float64' })
const onDevice = (indices) => wb.tensor(indices).cast('int32')

/** Each op on tensors, and one element of it on arrays. */
const OPS = [
  [(a, b) => a.add(b).mul(0.5), (a, b, i, j) => times(plus(a[i][j], b[i][j]), [0.5, 0])],
  [(a, b) => a.mul(b).sin(), (a, b, i, j) => sine(times(a[i][j], b[i][j]))],
  [(a) => a.T, (a, _, i, j) => a[j][i]],
  [(a) => a.flip(0), (a, _, i, j) => a[SIDE - 1 - i][j]],
  [(a, b) => a.mul(b.slice(4)), (a, b, i, j) => times(a[i][j], b[4][j])],
  [
    (a, b) => a.add(b.sum(0)).sin(),
    (a, b, i, j) =>
      sine(
        plus(
          a[i][j],
          sumOf((k) => b[k][j]),
        ),
      ),
  ],
  [(a, b) => a.matmul(b).sin(), (a, b, i, j) => sine(sumOf((k) => times(a[i][k], b[k][j])))],
  [(a) => a.cumsum(1).sin(), (a, _, i, j) => sine(a[i].slice(0, j + 1).reduce(plus))],
  [(a) => a.take(onDevice(ROWS)), (a, _, i, j) => a.at(ROWS[i])[j]],
  [(a, b) => wb.concat([a.split(2)[1], b.slice([2, null])]), (a, b, i, j) => (i < 2 ? a[i + 2][j] : b[i][j])],
  [(a, b) => a.withSlice([null, 1], b.slice(0)), (a, b, i, j) => (j === 1 ? b[0][i] : a[i][j])],
  [(a) => a.detach(), (a, _, i, j) => [a[i][j][0], 0]],
]

const read = ({ tensor, plain }) => expectClose(tensor, valuesIn(plain), 1e-9, 1e-9)
const detached = ({ tensor, plain }) => ({ tensor: tensor.detach(), plain: matrixOf((i, j) => [plain[i][j][0], 0]) })
const asParameter = (values) => matrixOf((i, j) => [values[i * SIDE + j], DIRECTION[i * SIDE + j]])

/** Each takes the live values, of which the first is the parameter, and one of them. */
const EVENTS = [
  (_, chosen) => read(chosen),
  (_, chosen) => wb.eval(chosen.tensor),
  () => wb.synchronize(),
  () => sweep('minor'),
  () => sweep('major'),
  function drop(pool, chosen) {
    if (chosen !== pool[0]) pool.splice(pool.indexOf(chosen), 1)
  },
  function assign([parameter], chosen) {
    parameter.tensor.assign(chosen.tensor)
    parameter.plain = asParameter(valuesIn(chosen.plain))
  },
  function differentiate(pool, { tensor, plain }) {
    if (!tensor.requiresGrad) return
    tensor.sum().backward()
    const slope = pool[0].tensor.grad.mul(tensorOf(DIRECTION)).sum()
    pool[0].tensor.zeroGrad()
    pool.splice(1, pool.length, ...pool.slice(1).map(detached))
    const [, expected] = plain.flat().reduce(plus)
    pool.push({ tensor: slope.expand([SIDE, SIDE]).sin(), plain: matrixOf(() => [Math.sin(expected), 0]) })
  },
  function badIndex([parameter], chosen) {
    chosen.tensor.take(onDevice([0, SIDE, 0, 0, 0]))
    parameter.tensor.assign(0)
    expect(() => wb.synchronize()).toThrow(`index ${SIDE} at position 1`)
  },
  function outOfMemory(_, chosen) {
    chosen.tensor
      .expand([2 ** 34, SIDE, SIDE])
      .detach()
      .neg()
    expect(() => wb.synchronize()).toThrow('out of memory')
  },
]

function run(steps) {
  const [start, other] = [1, 2].map((seed) => valuesOf(SIDE * SIDE, seed))
  const pool = [
    { tensor: wb.parameter(tensorOf(start)), plain: asParameter(start) },
    detached({ tensor: tensorOf(other), plain: asParameter(other) }),
  ]
  for (const [op, event, ...picks] of steps) {
    const [a, b] = [pool.at(-1 - (picks[0] % Math.min(3, pool.length))), pool[picks[1] % pool.length]]
    const [onTensors, onArrays] = OPS[op]
    pool.push({ tensor: onTensors(a.tensor, b.tensor), plain: matrixOf((i, j) => onArrays(a.plain, b.plain, i, j)) })
    EVENTS[event]?.(pool, pool[picks[2] % pool.length])
  }
  pool.forEach(read)
}

export function checkPrograms(seed, numRuns) {
  const step = fc.tuple(fc.nat(OPS.length - 1), fc.nat(2 * EVENTS.length), fc.nat(), fc.nat(), fc.nat())
  const programs = fc.noBias(fc.array(step, { minLength: 12, maxLength: 24 }))
  fc.assert(fc.property(programs, run), { seed, numRuns, endOnFailure: true })
}
