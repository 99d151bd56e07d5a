// The driver takes several launches' time to allocate, and waits for the GPU to free. So small blocks are cut from
// slabs, and a slab goes back once all of its blocks have.
import { powerOfTwoAtLeast } from '../arithmetic.js'
import { IS_EXACT } from '../memory.js'
import { addon } from '../native.js'

const SLAB_BYTES = 2 ** 21
const SMALL_BYTES = 2 ** 14

interface Slab {
  readonly address: number
  readonly blockBytes: number
  readonly vacant: number[]
}

export class Slabs {
  private readonly slabOf = new Map<number, Slab>()
  /** By block size, the slabs that have room. */
  private readonly open = new Map<number, Set<Slab>>()

  /** Zero if there is no room. */
  allocate(bytes: number): number {
    if (bytes > SMALL_BYTES || IS_EXACT) return addon().cudaAllocate(bytes)
    const blockBytes = powerOfTwoAtLeast(bytes)
    const open = this.openOf(blockBytes)
    const [slab = newSlab(blockBytes)] = open
    if (!slab.address) return 0
    const address = slab.vacant.pop() as number
    if (slab.vacant.length > 0) open.add(slab)
    else open.delete(slab)
    this.slabOf.set(address, slab)
    return address
  }

  free(address: number): void {
    const slab = this.slabOf.get(address)
    this.slabOf.delete(address)
    if (slab && slab.vacant.push(address) < SLAB_BYTES / slab.blockBytes) {
      this.openOf(slab.blockBytes).add(slab)
      return
    }
    if (slab) this.openOf(slab.blockBytes).delete(slab)
    addon().cudaFree(slab?.address ?? address)
  }

  private openOf(blockBytes: number): Set<Slab> {
    const open = this.open.get(blockBytes) ?? new Set()
    this.open.set(blockBytes, open)
    return open
  }
}

function newSlab(blockBytes: number): Slab {
  const address = addon().cudaAllocate(SLAB_BYTES)
  return {
    address,
    blockBytes,
    vacant: Array.from({ length: SLAB_BYTES / blockBytes }, (_, i) => address + i * blockBytes),
  }
}
