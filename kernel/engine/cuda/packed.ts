// A launch as the bytes that the addon takes, with only its addresses and numbers left to fill in.
import type { Addon } from '../native.js'
import type { FixedBuffer, Launch } from './commands.js'
import type { Mailbox } from './mailbox.js'

/** The size of Launch in native/launches.cc. */
const HEADER_BYTES = 40
const TWO_TO_32 = 2 ** 32

export type Module = ReturnType<Addon['cudaLoadKernel']>
export type FixedAddresses = Readonly<Record<FixedBuffer, number>>

/** A launch whose kernel is on the GPU. */
export interface Loaded extends Launch {
  readonly module: Module
}

interface Patch {
  /** In four-byte units. */
  readonly at: number
  /** -1 for the scratch, which is the last argument. */
  readonly slot: number
  readonly offset: number
}

export function writeInteger(halves: Int32Array, at: number, value: number): void {
  halves[at] = value
  halves[at + 1] = Math.floor(value / TWO_TO_32)
}

export const packedBytes = ({ words }: Launch): number => HEADER_BYTES + 8 * words.length

export class PackedLaunch {
  private readonly halves: Int32Array
  private readonly singles: Float32Array
  private readonly doubles: Float64Array
  private readonly integerPatches: Patch[] = []
  private readonly singlePatches: Patch[] = []
  private readonly doublePatches: Patch[] = []
  private readonly posts: number
  private signalAt = 0

  constructor(
    /** Holding it keeps the kernel loaded. */
    readonly launch: Loaded,
    fixed: FixedAddresses,
    readonly bytes: Uint8Array = new Uint8Array(packedBytes(launch)),
  ) {
    const { module, grid, block, words, posts = -1, sharedBytes = 0 } = launch
    const { buffer, byteOffset, length } = bytes
    this.halves = new Int32Array(buffer, byteOffset, length / 4)
    this.singles = new Float32Array(buffer, byteOffset, length / 4)
    this.doubles = new Float64Array(buffer, byteOffset, length / 8)
    this.posts = posts
    writeInteger(this.halves, 0, module.kernel)
    this.halves.set([...[...grid, 1, 1].slice(0, 3), ...[...block, 1, 1].slice(0, 3), sharedBytes, 8 * words.length], 2)
    for (const [i, word] of words.entries()) {
      const at = HEADER_BYTES / 4 + 2 * i
      if (word === 'signal') this.signalAt = at
      else if (typeof word === 'number') writeInteger(this.halves, at, word)
      else if ('type' in word) {
        const patches = { f32: this.singlePatches, f64: this.doublePatches }[word.type as string] ?? this.integerPatches
        patches.push({ at, slot: word.slot, offset: 0 })
      } else if (word.from === 'scratch' || typeof word.from === 'number')
        this.integerPatches.push({ at, slot: word.from === 'scratch' ? -1 : word.from, offset: word.offset })
      else writeInteger(this.halves, at, fixed[word.from] + word.offset)
    }
  }

  fill(args: Float64Array, mailbox: Mailbox): void {
    const { halves, singles, doubles, integerPatches, singlePatches, doublePatches, posts } = this
    const signal = mailbox.expect(posts < 0 ? 0 : args[posts])
    if (posts >= 0) halves[this.signalAt] = signal
    for (let i = 0; i < integerPatches.length; i++) {
      const { at, slot, offset } = integerPatches[i]
      writeInteger(halves, at, args[slot < 0 ? args.length - 1 : slot] + offset)
    }
    for (let i = 0; i < singlePatches.length; i++) singles[singlePatches[i].at] = args[singlePatches[i].slot]
    for (let i = 0; i < doublePatches.length; i++) doubles[doublePatches[i].at / 2] = args[doublePatches[i].slot]
  }
}
