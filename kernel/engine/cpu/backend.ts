import { availableParallelism, cpus, freemem, totalmem } from 'node:os'
import { FAULT_BYTES } from '../faults.js'
import { candidates, loadFirst } from '../libraries.js'
import { addon } from '../native.js'
import type { Backend, Product, Routine, Work } from '../work.js'
import { cpuProgramOf } from './program.js'
import { tilingOf } from './tiling.js'

/** Loops read whole blocks, so the last one may run this far past a tensor's end. */
const OVERRUN_BYTES = 512
const SLACK_BYTES = 96 * 2 ** 20

let hasBlas = false

export function loadBlas(): void {
  if (hasBlas) return
  // Otherwise it starts a pool of its own, which would spin against ours.
  const { OPENBLAS_NUM_THREADS: before } = process.env
  process.env.OPENBLAS_NUM_THREADS = '1'
  try {
    loadFirst(
      [...candidates('libscipy_openblas.so', 'scipy_openblas32/lib'), ...candidates('libopenblas.so.0', '')],
      (path) => addon().blasLoad(path, path.includes('libscipy_') ? 'scipy_' : ''),
      'Matrix products on the CPU need OpenBLAS: run `npx warpbook install`, or install it with your package manager.',
    )
  } finally {
    if (before === undefined) delete process.env.OPENBLAS_NUM_THREADS
    else process.env.OPENBLAS_NUM_THREADS = before
  }
  hasBlas = true
}

function productRunner(product: Product): Routine['run'] {
  loadBlas()
  const native = addon()
  const plan = native.blasPlan(product)
  const [left, right] = [product.left.byteOffset, product.right.byteOffset]
  return (args) => native.blasRun(plan, args[0] + left, args[1] + right, args[2])
}

function runnerOf(work: Work, keptBytes: number, faultAddress: number): Routine['run'] {
  const native = addon()
  switch (work.kind) {
    case 'kernel': {
      const program = native.cpuProgram(cpuProgramOf(work, keptBytes))
      return (args) => native.cpuRun(program, args, faultAddress)
    }
    case 'product':
      return productRunner(work)
    case 'raw':
      throw new Error(`${work.name}: CUDA code needs a GPU, but its tensors are on the CPU`)
    default: {
      const plan = native.cpuBulkPlan(work)
      return (args) => native.cpuBulkRun(plan, args)
    }
  }
}

function threadCount(): number {
  const text = process.env.WARPBOOK_THREADS
  if (text && !/^[1-9]\d{0,3}$/.test(text)) throw new Error(`WARPBOOK_THREADS must be from 1 to 9999, not '${text}'`)
  return text ? Number(text) : availableParallelism()
}

export function openCpu(): Backend {
  const native = addon()
  const processors = threadCount()
  const architecture = native.cpuOpen(processors, process.env.WARPBOOK_CPU_INSTRUCTIONS ?? '')
  const faultAddress = native.hostAllocate(OVERRUN_BYTES)
  native.hostWrite(faultAddress, new Uint8Array(FAULT_BYTES))
  const totalMemory = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY)
  return {
    info: { device: 'cpu', name: cpus()[0]?.model ?? 'CPU', totalMemory, processors, architecture },
    multipliesHalves: false,
    slackBytes: SLACK_BYTES,
    faultAddress,
    allocate: (bytes) => native.hostAllocate(bytes + OVERRUN_BYTES),
    free: (address, bytes) => native.hostFree(address, bytes + OVERRUN_BYTES),
    freeBytes: freemem,
    write: native.hostWrite,
    readFile: native.hostReadFile,
    read(addresses, targets) {
      for (let i = 0; i < targets.length; i++) native.hostRead(addresses[i], targets[i])
    },
    synchronize() {},
    revisits: (space) => tilingOf(space).segment >= space.length,
    prepare: (works, keptBytes) =>
      works.map((work) => ({ scratchBytes: 0, run: runnerOf(work, keptBytes, faultAddress) })),
    pace() {},
    time(launch) {
      const start = performance.now()
      launch()
      return (performance.now() - start) * 1000
    },
  }
}
