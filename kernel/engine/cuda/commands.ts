// What a routine asks of the GPU, as plain data that can be built and compiled with no GPU at hand.
import type { ComputeType } from '../dtype.js'

export type FixedBuffer = 'fault' | 'tickets' | 'mailbox'

export interface Address {
  /** A run-time argument, the routine's scratch, or one of the device's fixed buffers. */
  readonly from: number | 'scratch' | FixedBuffer
  readonly offset: number
}

/** Eight bytes of a kernel's parameters: a fixed integer, an address, the mailbox's next signal, or a run-time number. */
export type Word = number | Address | 'signal' | { readonly slot: number; readonly type: ComputeType }

export interface Launch {
  readonly source: string
  readonly entry: string
  readonly grid: readonly number[]
  readonly block: readonly number[]
  readonly sharedBytes?: number
  readonly words: readonly Word[]
  /** The argument whose one number the kernel also posts to the mailbox. */
  readonly posts?: number
}

export type Command = Launch | { readonly clear: Address; readonly bytes: number }

export interface Commands {
  readonly commands: readonly Command[]
  readonly scratchBytes: number
}

export const addressOf = (from: Address['from'], offset = 0): Address => ({ from, offset })

/** Hands out parts of a routine's scratch. */
export class Scratch {
  bytes = 0

  take(bytes: number): Address {
    const address = addressOf('scratch', this.bytes)
    this.bytes += Math.ceil(bytes / 256) * 256
    return address
  }
}

/** A Divisor in cuda/access.h: n / value is (mulhi(n, magic) + n) >> shift for every n below 2^31. */
export function divisorWords(value: number): number[] {
  let shift = 0n
  while (1n << shift < BigInt(value)) shift++
  return [value, Number((((1n << shift) - BigInt(value)) << 32n) / BigInt(value) + 1n), Number(shift)]
}

/** Leaves room for the last block's threads to count past the end. */
export const indexTypeFor = (elements: number): 'i32' | 'i64' => (elements <= 2 ** 31 - 2 ** 20 ? 'i32' : 'i64')
