import { existsSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import type { CpuProgram } from './cpu/program.js'
import { packageRoot } from './libraries.js'
import type { Bulk, Product } from './work.js'

/** A C++ object that lives as long as this value does. */
export type Handle = { readonly native: unique symbol }

/** Everything that native/ exports. Addresses and CUDA handles are numbers. */
export interface Addon {
  watch(owner: object, id: number): void
  /** The ids of collected owners, among those watched from position `from` on. They are then forgotten. */
  takeCollected(from: number): Float64Array
  hostAllocate(bytes: number): number
  hostFree(address: number, bytes: number): void
  hostWrite(address: number, bytes: Uint8Array): void
  hostRead(address: number, into: Uint8Array): void
  hostReadFile(address: number, bytes: number, descriptor: number, offset: number): boolean

  cpuOpen(threads: number, widestInstructions: string): string
  cpuProgram(program: CpuProgram): Handle
  cpuRun(program: Handle, args: Float64Array, fault: number): void
  cpuBulkPlan(work: Bulk): Handle
  cpuBulkRun(plan: Handle, args: Float64Array): void
  blasLoad(path: string, symbolPrefix: string): void
  blasPlan(product: Product): Handle
  blasRun(plan: Handle, left: number, right: number, result: number): void

  openLibrary(path: string): void
  nvrtcLoad(path: string): string
  /** Starts a compile on another thread, and gives its number. */
  nvrtcStart(source: string, names: string[], headers: string[], options: string[]): number
  nvrtcIsDone(job: number): boolean
  /** Waits for it, and forgets it. */
  nvrtcFinish(job: number): { log: string; cubin?: Buffer }
  cublasLoad(path: string): void
  cublasPlan(
    product: Product,
    limits: { workspaceBytes: number; leftAlignment: number; rightAlignment: number },
  ): { plan: Handle; workspaceBytes: number }
  cublasRun(plan: Handle, left: number, right: number, result: number, workspace: number): void

  /** Gives the newest CUDA version that the driver runs, as 1000 * major + 10 * minor. */
  cudaLoad(path: string): number
  cudaCountDevices(): number
  cudaOpen(ordinal: number): string
  cudaAttribute(attribute: number): number
  cudaMemory(): { free: number; total: number }
  cudaAllocate(bytes: number): number
  cudaFree(address: number): void
  cudaClear(address: number, bytes: number): void
  cudaWrite(address: number, bytes: Uint8Array): void
  cudaRead(address: number, into: Uint8Array): void
  cudaSynchronize(): void
  /** Host memory that kernels can reach at the same address. It is never freed. */
  cudaMapHostMemory(bytes: number): { address: number; buffer: ArrayBuffer }
  cudaAwaitFlag(address: number, value: number): void
  /** The kernel stays loaded for as long as `module` lives. */
  cudaLoadKernel(cubin: Uint8Array, name: string): { module: Handle; kernel: number }
  cudaPrepareLaunch(kernel: number, threads: number, sharedBytes: number): void
  /** Through the launching thread. */
  cudaLaunch(packed: Uint8Array): void
  cudaLaunchHere(packed: Uint8Array): void
  cudaCreateGraph(): Handle
  /** Sends launches that lie end to end as one graph. Between calls, only their parameters may change. */
  cudaReplay(graph: Handle, packed: Uint8Array): void
  cudaCreateEvent(): number
  cudaRecordEvent(event: number): void
  cudaAwaitEvent(event: number): void
  cudaMillisecondsBetween(start: number, end: number): number
}

export const addonPath: string = join(packageRoot, 'build/native/Release/warpbook.node')

let loaded: Addon | undefined

export function addon(): Addon {
  if (loaded) return loaded
  if (!existsSync(addonPath)) throw new Error("Warpbook's native addon is not built: run `npx warpbook install`")
  loaded = createRequire(import.meta.url)(addonPath) as Addon
  return loaded
}
