// The scalar ops that a GPU approximates keep to the bounds that cuda/scalar.h gives.
import { test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { cosOfAngle, perTotal } from '../../kernel/tensor/ops/elementwise.js'
import { variableOf, wrap } from '../../kernel/tensor/tensor.js'
import { expectClose, valuesOf } from '../engine/reference.js'

const float32 = (values) => variableOf('test', wb.tensor(values, { dtype: 'float32' }))

test('cosOfAngle', () => {
  const angles = Float64Array.from({ length: 2 ** 18 + 1 }, (_, i) => Math.fround((i / 2 ** 17 - 1) * Math.PI))
  expectClose(wrap(cosOfAngle(float32(angles))), angles.map(Math.cos), 2 ** -22)
})

test('perTotal', () => {
  const totals = valuesOf(100_000).map((value) => Math.fround(2 ** (40 * Math.abs(value))))
  const amounts = valuesOf(100_000, 2)
  const quotients = amounts.map((amount, i) => amount / totals[i])
  expectClose(wrap(perTotal(float32(amounts), float32(totals))), quotients, 2 ** -22)
})
