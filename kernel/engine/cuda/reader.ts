// Reads results back: large ones by a copy each, and small ones all together through cuda/collect.h.
import { roundUp } from '../arithmetic.js'
import { addon } from '../native.js'
import type { Routine } from '../work.js'
import { addressOf, type Launch } from './commands.js'
import type { Launcher } from './launcher.js'
import { writeInteger } from './packed.js'

const SMALL_BYTES = 4096
const MAX_PIECES = 4096
const PIECE_BYTES = 16
const TARGET_BYTES = 2 ** 18
const TARGET_AT = MAX_PIECES * PIECE_BYTES
const FLAG_AT = TARGET_AT + TARGET_BYTES

const isSmall = ({ length }: Uint8Array): boolean => length > 0 && length <= SMALL_BYTES
const integer = (slot: number) => ({ slot, type: 'i64' }) as const

/** Its arguments are the mapped memory, the number of pieces, the signal, and the first piece's address and size. */
export const COLLECT: Launch = {
  source: '#include "collect.h"\nextern "C" __global__ void collect(const wb::CollectJob job) { wb::collect(job); }\n',
  entry: 'collect',
  grid: [1],
  block: [32, 8],
  words: [
    addressOf(0),
    addressOf(0, TARGET_AT),
    addressOf(0, FLAG_AT),
    integer(1),
    integer(2),
    addressOf(3),
    integer(4),
  ],
}

class Collector {
  private readonly address: number
  private readonly bytes: Uint8Array
  private readonly words: Int32Array
  private readonly collect: Routine['run']
  private readonly args = new Float64Array(5)

  constructor(launcher: Launcher) {
    const { address, buffer } = addon().cudaMapHostMemory(FLAG_AT + 8)
    this.address = address
    this.bytes = new Uint8Array(buffer).fill(0, FLAG_AT)
    this.words = new Int32Array(buffer)
    this.collect = launcher.routineOf({ commands: [COLLECT], scratchBytes: 0 }).run
  }

  /** Fills the small targets. */
  read(addresses: readonly number[], targets: readonly Uint8Array[]): void {
    let waiting: Uint8Array[] = []
    let offset = 0
    for (let i = 0; i < targets.length; i++) {
      const { length } = targets[i]
      if (!isSmall(targets[i])) continue
      if (waiting.length === MAX_PIECES || offset + length > TARGET_BYTES) {
        this.fetch(waiting)
        waiting = []
        offset = 0
      }
      if (waiting.length === 0) this.args[3] = addresses[i]
      const at = (waiting.length * PIECE_BYTES) / 4
      writeInteger(this.words, at, addresses[i])
      this.words[at + 2] = offset
      this.words[at + 3] = length
      waiting.push(targets[i])
      offset += roundUp(length, 8)
    }
    if (waiting.length > 0) this.fetch(waiting)
  }

  private fetch(targets: readonly Uint8Array[]): void {
    const { args, bytes } = this
    args[0] = this.address
    args[1] = targets.length
    args[2] = (args[2] % 2 ** 30) + 1
    args[4] = targets[0].length
    this.collect(args)
    addon().cudaAwaitFlag(this.address + FLAG_AT, args[2])
    let offset = TARGET_AT
    for (const target of targets) {
      for (let i = 0; i < target.length; i++) target[i] = bytes[offset + i]
      offset += roundUp(target.length, 8)
    }
  }
}

export class Reader {
  /** It needs a kernel and mapped memory, so it is made only when a small result is read. */
  private collector: Collector | undefined

  constructor(private readonly launcher: Launcher) {}

  read(addresses: readonly number[], targets: readonly Uint8Array[]): void {
    for (const [i, target] of targets.entries()) if (target.length > SMALL_BYTES) addon().cudaRead(addresses[i], target)
    if (!targets.some(isSmall)) return
    this.collector ??= new Collector(this.launcher)
    this.collector.read(addresses, targets)
  }
}
