// Times what a user waits for once: starting a process, a kernel that is new, and one that is in the disk cache.
import { execFileSync } from 'node:child_process'
import { cpSync, mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { median } from './median.js'

const RUNS = 5
const IMPORT = `import * as wb from '${import.meta.resolve('warpbook')}'`

const withGradient = (loss: string): string => `{ x.zeroGrad(); const loss = ${loss}; loss.backward(); loss.item() }`
const CROSS_ENTROPY = withGradient('wb.crossEntropy(x, labels)')

interface FirstCall {
  readonly shape?: readonly number[]
  /** Runs before the clock starts. */
  readonly before?: string
  readonly call: string
}

const FIRST_CALLS: Record<string, FirstCall> = {
  'An elementwise chain': { call: 'x.sigmoid().mul(x).data()' },
  'A reduction': { call: 'x.norm(3).item()' },
  'A loss with its gradient': { call: CROSS_ENTROPY },
  'The same, as the fifth of its kind': {
    before: `for (const width of [5, 20, 100, 300]) {
      const x = wb.randn([256, width], { requiresGrad: true }), labels = wb.randint(0, width, [256])
      wb.eval(x, labels)
      ${CROSS_ENTROPY}
    }`,
    call: CROSS_ENTROPY,
  },
  'The same at 4096×32768': { shape: [4096, 32768], call: CROSS_ENTROPY },
}

function runScript(body: string, cache: string, kernels = ''): number {
  const env = { ...process.env, WARPBOOK_CACHE_DIR: cache, WARPBOOK_GPU_KERNELS: kernels }
  const args = ['--input-type=module', '-e', `${IMPORT}\n${body}`]
  return Number(execFileSync(process.execPath, args, { env, encoding: 'utf8' }))
}

/** The device is open and NVRTC loaded before the clock starts, as they are after a notebook's first cell. */
const timed = ({ shape: [rows, classes] = [256, 1000], before = '', call }: FirstCall): string => `
  const x = wb.randn([${rows}, ${classes}], { requiresGrad: true }), labels = wb.randint(0, ${classes}, [${rows}])
  wb.eval(x, labels)
  labels.max().item()
  ${before}
  wb.synchronize()
  const start = performance.now()
  ${call}
  console.log(performance.now() - start)`

const FROM_START = 'wb.ones([1024]).sum().item(); console.log(performance.now())'

const root = mkdtempSync(join(tmpdir(), 'warpbook-bench-'))
try {
  const [warm, used] = ['warm', 'used'].map((name) => mkdtempSync(join(root, name)))
  // What any earlier use leaves: the interpreter, and the kernel that reads small results.
  runScript('wb.ones([3]).data()', used, 'interpreted')
  const emptyCache = (): string => mkdtempSync(join(root, 'cache-'))
  const usedCache = (): string => {
    const cache = emptyCache()
    cpSync(used, cache, { recursive: true })
    return cache
  }
  console.log('| First result, ms | New | From the disk cache | With an empty cache |\n| --- | ---: | ---: | ---: |')
  const scripts = Object.entries(FIRST_CALLS).map(([name, call]) => [name, timed(call)])
  for (const [name, script] of [...scripts, ['From process start', FROM_START]]) {
    runScript(script, warm, 'compiled')
    const times = [usedCache, () => warm].map((cacheOf) =>
      median(Array.from({ length: RUNS }, () => runScript(script, cacheOf()))),
    )
    console.log(
      `| ${name} | ${[...times, runScript(script, emptyCache())].map((time) => time.toFixed(1)).join(' | ')} |`,
    )
  }
} finally {
  rmSync(root, { recursive: true })
}
