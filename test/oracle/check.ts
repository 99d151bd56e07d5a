import { readFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'

/** Strings stand for NaN, the infinities and integers beyond 2⁵³. */
type Values = (number | string)[]

/** A tensor with no dtype takes the precision under test. */
interface RecordedTensor {
  shape: number[]
  values: Values
  dtype?: wb.DType
  requiresGrad?: boolean
}

interface RecordedCase {
  call: string
  inputs: RecordedTensor[]
  outputs: RecordedTensor[]
  gradients?: Values[]
  secondGradients?: Values[]
  tolerance?: 'relative' | 'exact'
}

/** The error allowed, as a share of the value and again as an absolute amount. Integers and bools are exact. */
const ERRORS: Partial<Record<wb.DType, number>> = { float64: 2e-11, float32: 4e-6, float16: 2e-3, bfloat16: 1.6e-2 }

const isFloat = (dtype: wb.DType) => dtype in ERRORS

function makeInput({ shape, values, dtype }: RecordedTensor, precision: wb.DType) {
  if (dtype && !isFloat(dtype)) return wb.tensor(BigInt64Array.from(values, BigInt), { shape, dtype })
  return wb.tensor(Float32Array.from(values, Number), { shape, dtype: dtype ?? precision })
}

/** The sum that is differentiated. Unequal weights show a gradient that lands in the wrong place. */
function weightedSum(tensors: wb.Tensor[]) {
  return tensors
    .filter((tensor) => isFloat(tensor.dtype))
    .map((tensor) => {
      const weights = Float32Array.from({ length: tensor.size }, (_, index) => (((index * 3) % 7) - 2.5) / 2)
      return tensor.mul(wb.tensor(weights, { shape: tensor.shape, dtype: tensor.dtype })).sum()
    })
    .reduce((total, term) => total.add(term))
}

function expectValues(what: string, actual: wb.Tensor, expected: Values, relative: number, absolute: number) {
  if (!isFloat(actual.dtype)) {
    expect([...actual.data()].map(String), what).toEqual(expected.map(String))
    return
  }
  const wanted = expected.map((value) => (actual.dtype === 'float64' ? Number(value) : Math.fround(Number(value))))
  // Values that are close enough are replaced by the wanted ones, so that a failure's diff shows only the others.
  const seen = [...actual.data()].map(Number).map((value, index) => {
    const target = wanted[index]
    const isClose = Number.isFinite(target) && Math.abs(value - target) <= absolute + relative * Math.abs(target)
    return isClose ? target : value
  })
  expect(seen, what).toEqual(wanted)
}

function check(recorded: RecordedCase, precision: wb.DType) {
  const expression = new Function('wb', 'dtype', 'a', 'b', 'c', 'd', `return ${recorded.call}`)
  const constants = recorded.inputs.map((input) => makeInput(input, precision))
  const variables = constants.filter((_, index) => recorded.inputs[index].requiresGrad)

  const evaluate = (leaves: wb.Tensor[]): wb.Tensor[] => {
    const inputs = constants.map((input) => leaves[variables.indexOf(input)] ?? input)
    const result = expression(wb, precision, ...inputs)
    if (Array.isArray(result)) return result
    return 'indices' in result ? [result.values, result.indices] : [result]
  }

  const dtypes = [...recorded.inputs, ...recorded.outputs].map(({ dtype }) => dtype ?? precision)
  const error = recorded.tolerance === 'exact' ? 0 : Math.max(0, ...dtypes.map((dtype) => ERRORS[dtype] ?? 0))
  const expectTensor = (what: string, actual: wb.Tensor, { shape, dtype, values }: RecordedTensor, slack = 1) => {
    expect({ shape: actual.shape, dtype: actual.dtype }, what).toEqual({ shape, dtype: dtype ?? precision })
    expectValues(what, actual, values, slack * error, recorded.tolerance ? 0 : slack * error)
  }
  const expectGradients = (what: string, actual: wb.Tensor[], expected: Values[], slack: number) => {
    const inputs = recorded.inputs.filter((input) => input.requiresGrad)
    for (const [index, values] of expected.entries()) {
      expectTensor(`${what} ${index}`, actual[index], { ...inputs[index], values }, slack)
    }
  }

  const parameters = variables.map((variable) => wb.parameter(variable))
  const outputs = evaluate(parameters)
  if (recorded.gradients) weightedSum(outputs).backward()
  expect(outputs).toHaveLength(recorded.outputs.length)
  for (const [index, output] of outputs.entries()) expectTensor(`output ${index}`, output, recorded.outputs[index])

  if (recorded.gradients) {
    const gradients = parameters.map((parameter) => parameter.grad ?? wb.zerosLike(parameter))
    expectGradients('gradient', gradients, recorded.gradients, 2)
  }
  if (recorded.secondGradients) {
    const first = wb.grad((leaves: wb.Tensor[]) => weightedSum(evaluate(leaves)))
    const second = wb.grad((leaves: wb.Tensor[]) => weightedSum(first(leaves)))
    expectGradients('second gradient', second(variables), recorded.secondGradients, 8)
  }
}

/** Declares a test for each case that record.py recorded from PyTorch for a family of ops. */
export function checkRecorded(family: string) {
  const lines = readFileSync(new URL(`recorded/${family}.jsonl`, import.meta.url), 'utf8').trim()
  describe(`${family} agree with PyTorch`, () => {
    for (const [index, line] of lines.split('\n').entries()) {
      const recorded: RecordedCase = JSON.parse(line)
      const followsPrecision = [...recorded.inputs, ...recorded.outputs].some(({ dtype }) => !dtype)
      const precisions: wb.DType[] = followsPrecision ? ['float64', 'float32'] : ['float32']
      for (const precision of precisions) {
        const inputs = recorded.inputs.map(({ shape, dtype }) => `${dtype ?? precision}[${shape}]`).join(', ')
        test(`line ${index + 1}: ${recorded.call} on ${inputs || precision}`, () => check(recorded, precision))
      }
    }
  })
}
