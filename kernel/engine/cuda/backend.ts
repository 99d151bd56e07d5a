import { FAULT_BYTES } from '../faults.js'
import { OutOfMemoryError } from '../memory.js'
import { addon } from '../native.js'
import type { Backend, Product, Work } from '../work.js'
import { bulkCommands } from './bulk.js'
import type { Commands } from './commands.js'
import { finishCompilations } from './compilation.js'
import { openGpu, type Target } from './driver.js'
import { fusedCommands } from './fused.js'
import { revisits, TICKETS, totals } from './geometry.js'
import { Launcher } from './launcher.js'
import { cublasRoutine, productCommands } from './product.js'
import { rawCommands } from './raw.js'
import { Reader } from './reader.js'
import { replaying } from './replay.js'
import { Slabs } from './slabs.js'
import { StandIns } from './stand-ins.js'
import { Stream } from './stream.js'

/** An interrupt has to wait for the work already queued, so at most two stretches of this length ever are. */
const STRETCH_SECONDS = 0.1
const FLOPS_PER_MULTIPROCESSOR = 2e11

/** Null for a product that cuBLAS computes. It needs no GPU, so tests can compile what any card would run. */
export function commandsOf(work: Work, target: Target): Commands | null {
  if (work.kind === 'kernel') return fusedCommands(work, target)
  if (work.kind === 'product') return productCommands(work, target)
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
  const stream = new Stream()
  const fixed = { fault: zeroed(FAULT_BYTES), tickets: zeroed(4 * TICKETS), mailbox: stream.mailbox.address }
  const launcher = new Launcher(target.capability, fixed, stream)
  const reader = new Reader(launcher)
  const standIns = new StandIns(launcher, target)
  const [started, ended, stretchEnd] = [0, 1, 2].map(() => native.cudaCreateEvent())
  const flopsPerSecond = FLOPS_PER_MULTIPROCESSOR * target.multiprocessors
  const bytesPerSecond = info.peakBandwidth || 1e11
  let queuedSeconds = 0
  return {
    info,
    multipliesHalves: target.capability >= 80,
    slackBytes: Math.min(info.totalMemory / 32, 2 ** 31),
    faultAddress: fixed.fault,
    allocate: (bytes) => slabs.allocate(bytes),
    free(address) {
      stream.inTurn()
      slabs.free(address)
    },
    freeBytes: () => native.cudaMemory().free,
    write: (address, bytes) => stream.forWriting().cudaWrite(address, bytes),
    read(addresses, targets) {
      stream.inTurn()
      if (targets.length !== 1 || !stream.mailbox.read(addresses[0], targets[0])) reader.read(addresses, targets)
      stream.noteWait()
    },
    synchronize() {
      stream.inTurn().cudaSynchronize()
      stream.noteWait()
    },
    revisits: (space) => revisits(space, target),
    totals: (space) => totals(space, target),
    prepare(works) {
      const all = works.map((work) => commandsOf(work, target))
      // All compiles start before any is waited for.
      const choices = all.map((commands, i) => commands && standIns.choose(works[i], commands))
      return choices.map((choice, i) => (choice ? choice() : cublasRoutine(works[i] as Product, stream)))
    },
    awaitCompiles: finishCompilations,
    replaying: (routines) => replaying(routines, fixed, stream),
    pace(bytes, flops) {
      queuedSeconds += bytes / bytesPerSecond + flops / flopsPerSecond
      if (queuedSeconds < STRETCH_SECONDS) return
      queuedSeconds = 0
      native.cudaAwaitEvent(stretchEnd)
      stream.inTurn().cudaRecordEvent(stretchEnd)
    },
    time(launch) {
      stream.inTurn().cudaRecordEvent(started)
      launch()
      stream.inTurn().cudaRecordEvent(ended)
      native.cudaAwaitEvent(ended)
      return 1000 * native.cudaMillisecondsBetween(started, ended)
    },
  }
}
