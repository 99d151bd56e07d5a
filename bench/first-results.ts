// Times what a user waits for once: starting a process, compiling a kernel, and loading one from the disk cache.
import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

const RUNS = 5
const IMPORT = `import * as wb from '${import.meta.resolve('warpbook')}'`

const withGradient = (loss: string): string => `{ x.zeroGrad(); const loss = ${loss}; loss.backward(); loss.item() }`
const CROSS_ENTROPY = withGradient('wb.crossEntropy(x, labels)')

/** What runs before the clock starts, and what is timed. */
const FIRST_CALLS: Record<string, [before: string, call: string]> = {
  'A new elementwise chain': ['', 'x.sigmoid().mul(x).data()'],
  'A new reduction': ['', 'x.norm(3).item()'],
  'A new loss with its gradient': ['', CROSS_ENTROPY],
  'The same after another loss': [withGradient('wb.nllLoss(x, labels)'), CROSS_ENTROPY],
}

const median = (run: () => number): number => Array.from({ length: RUNS }, run).sort((a, b) => a - b)[RUNS >> 1]

function runScript(body: string, cache: string): string {
  const env = { ...process.env, WARPBOOK_CACHE_DIR: cache }
  return execFileSync(process.execPath, ['--input-type=module', '-e', `${IMPORT}\n${body}`], { env, encoding: 'utf8' })
}

/** The device is open and NVRTC loaded before the clock starts, as they are after a notebook's first cell. */
const timed = ([before, call]: [string, string]): string => `
  const x = wb.randn([256, 1000], { requiresGrad: true }), labels = wb.randint(0, 1000, [256])
  wb.eval(x, labels)
  labels.max().item()
  ${before}
  const start = performance.now()
  ${call}
  console.log(performance.now() - start)`

const root = mkdtempSync(join(tmpdir(), 'warpbook-bench-'))
try {
  const warm = join(root, 'warm')
  console.log('| First result | Compiling, ms | From the disk cache, ms |\n| --- | ---: | ---: |')
  for (const [name, call] of Object.entries(FIRST_CALLS)) {
    const cold = median(() => Number(runScript(timed(call), mkdtempSync(join(root, 'cold-')))))
    runScript(timed(call), warm)
    console.log(`| ${name} | ${cold.toFixed(0)} | ${median(() => Number(runScript(timed(call), warm))).toFixed(1)} |`)
  }
  const fromStart = (cache: string): number =>
    Number(runScript('wb.ones([1024]).sum().item(); console.log(performance.now())', cache))
  const cold = fromStart(warm)
  console.log(`| From process start | ${cold.toFixed(0)} | ${median(() => fromStart(warm)).toFixed(0)} |`)
} finally {
  rmSync(root, { recursive: true })
}
