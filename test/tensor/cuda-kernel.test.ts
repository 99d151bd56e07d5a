import { describe, expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { compile } from '../engine/compile.js'
import { dryGpu } from '../engine/dry-gpu.js'
import { resultOf } from '../engine/script.js'

const hypot = wb.cudaKernel({
  name: 'hypot',
  inputs: ['a', 'b'],
  expression: 'sqrt(a * a + b * b) // a comment must not swallow what follows',
  gradient: (g, [a, b], result) => [g.mul(a).div(result), g.mul(b).div(result)],
})

const range = wb.cudaKernel({
  name: 'range',
  state: 'T low, high',
  start: 'low = highest<T>(); high = lowest<T>()',
  add: 'low = min(low, x); high = max(high, x)',
  merge: 'low = min(low, other.low); high = max(high, other.high)',
  finish: 'high - low',
})

const reverse = wb.cudaKernel({
  name: 'reverse',
  source: `template <class T> __global__ void __launch_bounds__(128) reverse(T* out, const T* x, int n, float scale) {
    extern __shared__ double tile[];
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) tile[threadIdx.x] = x[i];
    __syncthreads();
    if (i < n) out[n - 1 - i] = tile[threadIdx.x] * scale;
  }`,
  launch: (x) => ({ shape: x.shape, grid: Math.ceil(x.size / 128), block: 128, sharedBytes: 60_000 }),
  gradient: (g) => g.flip().mul(2),
})

test('all three kinds compile, and the first two fuse', () => {
  const { stored, stepsOf, sources } = dryGpu()
  const x = stored([100, 100])
  range(hypot(x, x))
  reverse(x, x.size, 2)
  expect(stepsOf(() => range(hypot(x.exp(), x), 1).add(1))).toHaveLength(1)
  for (const cubin of compile([...sources], 90))
    expect(cubin.toString('latin1')).toMatch(/\.text\.(fused|warpbookEntry)\0/)
})

test("a compiler error names the user's own field and line", () => {
  const { stored, sources } = dryGpu()
  wb.cudaKernel({ inputs: ['x'], expression: 'x +\n\n  missing' })(stored([4]))
  expect(() => compile([...sources], 90)).toThrow(/^expression\(3\): error: identifier "missing" is undefined/)
})

test('on the CPU the error says that a GPU is needed', () => {
  const x = wb.ones([3], { device: 'cpu' })
  for (const call of [() => hypot(x, x), () => range(x), () => reverse(x, 3, 1)]) expect(call).toThrow('needs a GPU')
})

test.each([
  [{ inputs: ['a) {} int f(int b'], expression: 'a' }, 'each input must be a C++ identifier'],
  [{ name: 'two words', inputs: ['a'], expression: 'a' }, 'the name must be a C++ identifier'],
  [{ state: 'T total', start: 'total = 0' }, 'add must be CUDA C++ text, not undefined'],
  [{ name: 'f', source: '' }, 'launch must be a function'],
  ['x + 1', 'it takes an object'],
])('refuses %j', (spec, message) => {
  expect(() => wb.cudaKernel(spec)).toThrow(message)
})

describe.runIf(wb.deviceInfo().device !== 'cpu')('on the GPU', () => {
  test('an expression broadcasts and has its gradient', () => {
    expect(hypot(wb.tensor([[3], [-3]]), wb.tensor([4, 0])).toArray()).toEqual([
      [5, 3],
      [5, 3],
    ])
    expect(wb.gradcheck(hypot, [wb.tensor([[3], [-1]]), wb.tensor([4, 2])]).ok).toBe(true)
  })

  test('a reducer runs over rows, columns and everything', () => {
    const x = wb.arange(600_000).reshape([3, 200_000])
    expect(range(x, 1).toArray()).toEqual([199_999, 199_999, 199_999])
    expect(range(x, 0).unique().toArray()).toEqual([400_000])
    expect(range(x).item()).toBe(599_999)
    expect(() => range(wb.parameter(x)).backward()).toThrow('range: this CUDA kernel has no gradient')
  })

  test('a raw kernel takes views and numbers, and has its gradient', () => {
    const x = wb.arange(1000, { dtype: 'float64', requiresGrad: true })
    const y = reverse(x.slice([0, 600, 2]), 300, 2)
    expect(y.toArray()).toEqual(Array.from({ length: 300 }, (_, i) => 2 * (598 - 2 * i)))
    y.slice(0).backward()
    expect([x.grad.slice(598).item(), x.grad.sum().item()]).toEqual([2, 2])
  })

  test('a compiler error comes from the call, and the GPU works on', () => {
    const pending = wb.ones([2]).add(1)
    expect(() => wb.cudaKernel({ inputs: ['x'], expression: 'x +' })(pending)).toThrow(/expression\(\d\): error/)
    expect(pending.toArray()).toEqual([2, 2])
  })

  test('a launch that the GPU cannot make is refused at the call', () => {
    const launch = () => ({ shape: [1], grid: 1, block: 1, sharedBytes: 2 ** 24 })
    const greedy = wb.cudaKernel({ name: 'greedy', source: '__global__ void greedy(float* out) {}', launch })
    expect(() => greedy()).toThrow('cannot give a block 16777216 bytes of shared memory')
    expect(wb.ones([2]).sum().item()).toBe(2)
  })

  test('a kernel that crashes is reported as such, and the CPU works on', () => {
    const { message, sum } = resultOf(`
      const source = '__global__ void crash(float* out) { __trap(); }'
      let message
      try { wb.cudaKernel({ name: 'crash', source, launch: () => ({ shape: [1], grid: 1, block: 1 }) })().item() }
      catch (error) { message = error.message }
      console.log(JSON.stringify({ message, sum: wb.ones([3], { device: 'cpu' }).sum().item() }))`)
    expect(message).toMatch(/A kernel crashed.*restart/)
    expect(sum).toBe(3)
  })
})
