import { itemSize } from '../dtype.js'
import { FAULT_BYTES } from '../faults.js'
import { loadFirst } from '../libraries.js'
import { blockBytes, OutOfMemoryError } from '../memory.js'
import { addon } from '../native.js'
import type { Backend, Product, Routine, Work } from '../work.js'
import { bulkCommands } from './bulk.js'
import type { Commands } from './commands.js'
import { cudaLibrary, openGpu, type Target } from './driver.js'
import { fusedCommands } from './fused.js'
import { revisits, TICKETS } from './geometry.js'
import { Launcher } from './launcher.js'
import { Mailbox } from './mailbox.js'
import { rawCommands } from './raw.js'
import { Reader } from './reader.js'
import { Slabs } from './slabs.js'

/** What cuBLAS recommends for Hopper. */
const WORKSPACE_BYTES = 32 * 2 ** 20
/** An interrupt has to wait for the work already queued, so at most two stretches of this length ever are. */
const STRETCH_SECONDS = 0.1
const FLOPS_PER_MULTIPROCESSOR = 2e11

const NO_COMMANDS: Commands = { commands: [], scratchBytes: 0 }

let hasCublas = false

export function loadCublas(): void {
  if (hasCublas) return
  loadFirst(
    cudaLibrary('libcublasLt.so.13'),
    addon().cublasLoad,
    'Matrix products on the GPU need cuBLAS 13: run `npx warpbook install`, or set CUDA_HOME to a CUDA 13 toolkit.',
  )
  hasCublas = true
}

function productRoutine(product: Product, mailbox: Mailbox): Routine {
  loadCublas()
  const { cublasPlan, cublasRun } = addon()
  const [left, right] = [product.left, product.right].map(({ offset }) => offset * itemSize(product.dtype))
  const alignmentOf = (bytes: number): number => (bytes | 16) & -(bytes | 16)
  const limits = {
    workspaceBytes: WORKSPACE_BYTES,
    leftAlignment: alignmentOf(left),
    rightAlignment: alignmentOf(right),
  }
  const { plan, workspaceBytes } = cublasPlan(product, limits)
  return {
    scratchBytes: workspaceBytes && blockBytes(workspaceBytes),
    run(args) {
      mailbox.expect(0)
      cublasRun(plan, args[0] + left, args[1] + right, args[2], args[3])
    },
  }
}

/** Needs no GPU, so tests can compile what any card would run. */
export function commandsOf(work: Exclude<Work, Product>, target: Target): Commands {
  if (work.kind === 'kernel') return fusedCommands(work, target)
  return work.kind === 'raw' ? rawCommands(work) : bulkCommands(work, target)
}

function zeroed(bytes: number): number {
  const address = addon().cudaAllocate(bytes)
  if (!address) throw new OutOfMemoryError('the GPU has no free memory: nvidia-smi shows what is using it')
  addon().cudaClear(address, bytes)
  return address
}

export function openCuda(ordinal: number): Backend {
  const native = addon()
  const { info, target } = openGpu(ordinal)
  const slabs = new Slabs()
  const mailbox = new Mailbox()
  const fixed = { fault: zeroed(FAULT_BYTES), tickets: zeroed(4 * TICKETS), mailbox: mailbox.address }
  const launcher = new Launcher(target.capability, fixed, mailbox)
  const [started, ended, stretchEnd] = [0, 1, 2].map(() => native.cudaCreateEvent())
  const flopsPerSecond = FLOPS_PER_MULTIPROCESSOR * target.multiprocessors
  const bytesPerSecond = info.peakBandwidth || 1e11
  let queuedSeconds = 0
  let reader: Reader | undefined
  return {
    info,
    multipliesHalves: target.capability >= 80,
    slackBytes: Math.min(info.totalMemory / 32, 2 ** 31),
    faultAddress: fixed.fault,
    allocate: (bytes) => slabs.allocate(bytes),
    free: (address) => slabs.free(address),
    freeBytes: () => native.cudaMemory().free,
    write(address, bytes) {
      mailbox.expect(0)
      native.cudaWrite(address, bytes)
    },
    read(addresses, targets) {
      if (targets.length === 1 && mailbox.read(addresses[0], targets[0])) return
      reader ??= new Reader(launcher)
      reader.read(addresses, targets)
    },
    synchronize: native.cudaSynchronize,
    revisits: (space) => revisits(space, target),
    prepare(works) {
      const all = works.map((work) => (work.kind === 'product' ? NO_COMMANDS : commandsOf(work, target)))
      const runners = launcher.runnersOf(all.map(({ commands }) => commands))
      return works.map((work, i) => {
        const { scratchBytes } = all[i]
        return work.kind === 'product'
          ? productRoutine(work, mailbox)
          : { scratchBytes: scratchBytes && blockBytes(scratchBytes), run: runners[i] }
      })
    },
    pace(bytes, flops) {
      queuedSeconds += bytes / bytesPerSecond + flops / flopsPerSecond
      if (queuedSeconds < STRETCH_SECONDS) return
      queuedSeconds = 0
      native.cudaAwaitEvent(stretchEnd)
      native.cudaRecordEvent(stretchEnd)
    },
    time(launch) {
      native.cudaRecordEvent(started)
      launch()
      native.cudaRecordEvent(ended)
      native.cudaAwaitEvent(ended)
      return 1000 * native.cudaMillisecondsBetween(started, ended)
    },
  }
}
