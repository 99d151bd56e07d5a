// A reduction to one number also posts it to mapped host memory. If that is the next thing read, as it is in
// `x.sum().item()`, no copy has to be launched.
import { addon } from '../native.js'

const VALUE_BYTES = 4

export class Mailbox {
  readonly address: number
  private readonly value: Uint8Array
  private signal = 0
  private source = 0

  constructor() {
    const { address, buffer } = addon().cudaMapHostMemory(2 * VALUE_BYTES)
    this.address = address
    this.value = new Uint8Array(buffer).fill(0).subarray(0, VALUE_BYTES)
  }

  /** Told of all work that may write device memory: the address whose number it posts, or 0. */
  expect(source: number): number {
    this.source = source
    this.signal = (this.signal % 2 ** 30) + 1
    return this.signal
  }

  /** False if the latest work does not post this number. */
  read(source: number, target: Uint8Array): boolean {
    if (source !== this.source || target.length !== VALUE_BYTES) return false
    addon().cudaAwaitFlag(this.address + VALUE_BYTES, this.signal)
    for (let i = 0; i < VALUE_BYTES; i++) target[i] = this.value[i]
    return true
  }
}
