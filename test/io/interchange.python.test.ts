import { execFileSync } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { expect, test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { scratchFolder } from './scratch.js'

const inScratch = scratchFolder()
const PYTHON = fileURLToPath(new URL('../../.venv/bin/python', import.meta.url))

/** Runs Python in the scratch folder, and gives the value of its variable `result`. */
function python(script: string) {
  const imports = 'import json, numpy as np, safetensors, safetensors.numpy'
  const program = `${imports}\nresult = None\n${script}\nprint(json.dumps(result))`
  return JSON.parse(execFileSync(PYTHON, ['-c', program], { cwd: inScratch(), encoding: 'utf8' }))
}

const LOADED_AS = {
  float64: 'float64',
  float32: 'float32',
  float16: 'float16',
  int64: 'int64',
  int32: 'int32',
  uint8: 'uint8',
  bool: 'bool',
  int8: 'int32',
  int16: 'int32',
  uint16: 'int32',
  uint32: 'int64',
  uint64: 'int64',
}

/** Defines `arrays`, with each dtype's extremes, and `result`, with their values. */
const MAKE_ARRAYS = `
def sample(name):
    if 'int' not in name:
        return (np.arange(12).reshape(2, 3, 2) / 7 * (np.arange(2) - 1)).astype(name)
    limits = np.iinfo(name)
    return np.array([max(limits.min, -2**53 + 1), min(limits.max, 2**53 - 1), *range(10)], name).reshape(2, 3, 2)
arrays = {name: sample(name) for name in ${JSON.stringify(Object.keys(LOADED_AS))}}
result = {name: array.astype('float64').tolist() for name, array in arrays.items()}`

function expectArrays(loaded: (name: string) => wb.Tensor, expected: Record<string, unknown>) {
  for (const [name, dtype] of Object.entries(LOADED_AS)) {
    const tensor = loaded(name)
    expect([tensor.dtype, tensor.toArray()], name).toEqual([dtype, expected[name]])
  }
}

test("load reads NumPy's .npy in every version, byte order and layout", () => {
  const forms = [1, 2, 3].flatMap((version) => ['<C', '>C', '<F', '>F'].map((form) => `${version}${form}`))
  const expected = python(`${MAKE_ARRAYS}
for form in ${JSON.stringify(forms)}:
    for name, array in arrays.items():
        with open(f'{form}{name}.npy', 'wb') as file:
            stored = array.astype(array.dtype.newbyteorder(form[1]), order=form[2])
            np.lib.format.write_array(file, stored, version=(int(form[0]), 0))`)
  for (const form of forms) expectArrays((name) => wb.load(inScratch(`${form}${name}.npy`)), expected)
})

test.each([
  ['a.npz', "np.savez('a.npz', **arrays)"],
  ['a.npz', "np.savez_compressed('a.npz', **arrays)"],
  ['a.safetensors', "safetensors.numpy.save_file(arrays, 'a.safetensors', metadata={'format': 'np'})"],
])('load reads %s from %s', (name, statement) => {
  const expected = python(`${MAKE_ARRAYS}\n${statement}`)
  const loaded = wb.load(inScratch(name))
  expectArrays((key) => loaded[key], expected)
})

test('load widens and swaps an array of many chunks', () => {
  python("np.save('a.npy', (np.arange(3_000_001) % 30_011).astype('>i2'))")
  const expected = wb.arange(3_000_001, { dtype: 'int32' }).mod(30_011)
  expect(wb.load(inScratch('a.npy')).eq(expected).all().item()).toBe(1)
})

test('load names the pickled array in an archive', () => {
  python("np.savez('a.npz', fine=np.ones(2), settings=np.array({'lr': 1}))")
  expect(() => wb.load(inScratch('a.npz'))).toThrow('"settings": the array holds pickled Python objects')
})

test('NumPy and safetensors read what save writes', () => {
  const tensors = { scalar: wb.tensor(2.5), empty: wb.zeros([0, 3]), 'größe.0': wb.tensor([1, 2, 3]) }
  for (const dtype of new Set(Object.values(LOADED_AS))) tensors[dtype] = wb.arange(6).reshape([2, 3]).T.cast(dtype)
  for (const [name, tensor] of Object.entries(tensors)) wb.save(inScratch(`${name}.npy`), tensor)
  wb.save(inScratch('plain.npz'), tensors)
  wb.save(inScratch('small.npz'), tensors, { compress: true })
  wb.save(inScratch('a.safetensors'), tensors)

  const seen = python(`
files = [np.load('plain.npz'), np.load('small.npz'), safetensors.numpy.load_file('a.safetensors')]
files.append({name: np.load(f'{name}.npy') for name in files[0]})
result = [{name: [str(a.dtype), a.shape, a.astype('float64').tolist()] for name, a in file.items()} for file in files]`)
  const described = Object.entries(tensors).map(([name, tensor]) => [
    name,
    [tensor.dtype, tensor.shape, tensor.toArray()],
  ])
  expect(seen).toEqual(Array(4).fill(Object.fromEntries(described)))
})

test('safetensors reads bfloat16', () => {
  wb.save(inScratch('a.safetensors'), { w: wb.tensor([1, -2.5], { dtype: 'bfloat16' }) })
  const seen = python(`
[(name, entry)] = safetensors.deserialize(open('a.safetensors', 'rb').read())
result = [name, entry['dtype'], entry['shape'], bytes(entry['data']).hex()]`)
  expect(seen).toEqual(['w', 'BF16', [2], '803f20c0'])
})
