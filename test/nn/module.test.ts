import { describe, expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { expectError, expectNear } from '../tensor/expect.js'

const { nn } = wb

class Net extends nn.Module {
  scale = wb.parameter(wb.tensor([1, 2]))
  blocks = [nn.linear(2, 2), { norm: nn.layerNorm(2), drop: nn.dropout() }]
  heads = new Map([['first', nn.linear(2, 1, { bias: false })]])
  seen = wb.parameter(wb.tensor(0), { requiresGrad: false })
  tied = this.scale
  activation = this.scale.mul(2)
  constant = wb.ones([2])
  links = { owner: this }

  forward(input: wb.Tensor) {
    return input.mul(this.scale)
  }
}

const TRAINED = [
  'scale',
  'blocks.0.weight',
  'blocks.0.bias',
  'blocks.1.norm.weight',
  'blocks.1.norm.bias',
  'heads.first.weight',
]

describe('a module', () => {
  test('finds each trained parameter once, by its path', () => {
    const net = new Net()
    expect(Object.keys(net.parameters())).toEqual(TRAINED)
    expect(net.parameters().scale).toBe(net.scale)
  })

  test('keeps untrained and shared parameters in its state too', () => {
    expect(Object.keys(new Net().stateDict())).toEqual([...TRAINED, 'seen', 'tied'])
  })

  test('gives a state that later changes leave alone, and takes it back', () => {
    const net = new Net()
    const state = net.stateDict()
    net.scale.assign(net.scale.sub(1))
    expectNear(state.scale, [1, 2])
    net.loadStateDict(state)
    expectNear(net.tied, [1, 2])
  })

  test('loads into its own dtype, and loads a part when not strict', () => {
    const net = new Net()
    net.loadStateDict({ scale: wb.tensor([5, 6], { dtype: 'float64' }), other: wb.ones([1]) }, { strict: false })
    expect([net.scale.dtype, net.scale.toArray()]).toEqual(['float32', [5, 6]])
  })

  test('loads nothing from a state that does not fit', () => {
    const net = new Net()
    const { seen, ...rest } = { ...net.stateDict(), scale: wb.zeros([2]), tied: wb.zeros([2]) }
    expectError(() => net.loadStateDict({ ...rest, sean: seen }), 'missing seen', 'unexpected sean')
    expectError(() => net.loadStateDict({ ...rest, seen: wb.zeros([3]) }), 'seen', '[], not [3]')
    expectNear(net.scale, [1, 2])
  })

  test('sets the mode of all that it holds', () => {
    const net = new Net()
    expect(net.eval().blocks[1].drop.training).toBe(false)
    expect(net.train().blocks[1].drop.training).toBe(true)
  })
})

describe('layers', () => {
  test('sequential takes plain functions', () => {
    expectNear(nn.sequential((x) => x.sub(2), nn.relu()).forward(wb.tensor([1, 5])), [0, 3])
  })

  test('linear starts uniform within ±1/√inputs, and embedding standard normal', () => {
    wb.seed(0)
    const { weight } = nn.linear(400, 100)
    expect(weight.shape).toEqual([100, 400])
    expectNear(wb.stack([weight.min(), weight.max(), weight.std()]), [-0.05, 0.05, 0.05 / Math.sqrt(3)], 0.02)
    expectNear(nn.embedding(400, 100).weight.std(), 1, 0.02)
  })

  test('dropout zeroes a share p and scales the rest, in the gradient too', () => {
    wb.seed(0)
    const input = wb.parameter(wb.ones([100_000]))
    const output = nn.dropout(0.75).forward(input)
    output.sum().backward()
    expect(new Set(output.data())).toEqual(new Set([0, 4]))
    expectNear(output.mean(), 1, 0.03)
    expect(input.grad?.eq(output).all().item()).toBe(1)
  })

  test('dropout drops all at p = 1, and nothing in eval mode', () => {
    expectNear(nn.dropout(1).forward(wb.ones([3])), [0, 0, 0])
    expectNear(
      nn
        .dropout(1)
        .eval()
        .forward(wb.ones([3])),
      [1, 1, 1],
    )
  })

  test('layerNorm of float16 does not overflow in the variance', () => {
    const output = nn.layerNorm(2, { dtype: 'float16' }).forward(wb.tensor([-1000, 1000], { dtype: 'float16' }))
    expect([output.dtype, output.toArray()]).toEqual(['float16', [-1, 1]])
  })

  test.each([
    [() => nn.linear(0, 2), 'linear: inputs must be a whole number of at least 1, not 0'],
    [() => nn.linear(2, 2, { biased: false }), "linear: there is no option 'biased'"],
    [() => nn.linear(3, 2).forward(wb.ones([4, 2])), "linear: the input's shape must end in [3], but is [4, 2]"],
    [() => nn.layerNorm([2, 3]).forward(wb.ones([3])), "layerNorm: the input's shape must end in [2, 3], but is [3]"],
    [() => nn.embedding(3, 2).forward([7]).toArray(), '7'],
    [() => nn.dropout(50), 'dropout: p must be from 0 to 1, not 50'],
    [() => nn.sequential([nn.relu()]), 'sequential: layer 0 must be a module or a function'],
    [() => nn.sequential(nn.relu), 'sequential: layer 0 must be called: relu()'],
  ])('refuse bad input %#', (action, message) => expectError(action, message))
})
