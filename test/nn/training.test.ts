import { readFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'

const recording = JSON.parse(readFileSync(new URL('recorded/training.json', import.meta.url), 'utf8'))
const { nn } = wb
const optimizers = { ...wb.optim }

/** The model of record.py. */
class Model extends nn.Module {
  constructor(dtype: wb.DType) {
    super()
    this.tokens = nn.embedding(5, 3, { dtype })
    this.norm = nn.layerNorm([2, 3], { eps: 1e-3, bias: false, dtype })
    this.body = nn.sequential(
      nn.linear(3, 4, { dtype }),
      nn.gelu(),
      nn.layerNorm(4, { dtype }),
      nn.relu(),
      nn.linear(4, 4, { bias: false, dtype }),
      nn.tanh(),
    )
    this.extra = nn.sequential(nn.linear(4, 4, { dtype }), nn.sigmoid(), nn.layerNorm(4, { affine: false }))
  }

  forward(tokens: wb.Tensor, step: number) {
    const hidden = this.body.forward(this.norm.forward(this.tokens.forward(tokens)))
    return (step % 2 ? this.extra.forward(hidden) : hidden).mean(1)
  }
}

describe.each([
  ['float64', 9],
  ['float32', 3],
] as const)("in %s, training follows PyTorch's", (dtype, digits) => {
  const near = (values) => (Array.isArray(values) ? values.map(near) : expect.closeTo(values, digits))

  test.each(recording.runs)('$name with $options, clipped by $clip', ({ name, options, clip, ...expected }) => {
    const model = new Model(dtype)
    const start = Object.entries(recording.start).map(([key, values]) => [key, wb.tensor(values, { dtype })])
    model.loadStateDict(Object.fromEntries(start))
    const optimizer = optimizers[name](model.parameters(), options)
    const tokens = wb.tensor(recording.tokens, { dtype: 'int32' })

    const losses = []
    const norms = []
    for (let step = 0; step < expected.losses.length; step++) {
      const loss = wb.crossEntropy(model.forward(tokens, step), recording.labels)
      optimizer.zeroGrad()
      loss.backward()
      if (clip) norms.push(wb.clipGradNorm(model.parameters(), clip[0], { p: Number(clip[1]) }))
      optimizer.step()
      optimizer.lr *= 0.9
      losses.push(loss)
    }

    expect(losses.map((loss) => loss.item())).toEqual(near(expected.losses))
    expect(norms.map((norm) => norm.item())).toEqual(near(expected.norms))
    for (const [key, value] of Object.entries(model.stateDict())) {
      expect(value.toArray(), key).toEqual(near(expected.end[key]))
    }
  })
})
