// Answers the extension's requests for more detail than an output holds, without keeping large tensors alive.
import { type Context, createContext, runInContext } from 'node:vm'
import { LRUCache } from 'lru-cache'
import { type Tensor, tensor } from '../tensor/index.js'
import { variableOf } from '../tensor/tensor.js'
import { atCellStart, type Bundle, type Comm, type DisplayHost, displayHost } from './host.js'
import { type Floats, measurable } from './statistics.js'
import { COMM_TARGET, type Reply, type Request, type RowRequest, type TileWindow } from './view/protocol.js'

const MAX_COPIED_ELEMENTS = 2 ** 20
const MAX_COPIED_BYTES = 64 * 2 ** 20
const MAX_SOURCES = 1000

const UNKNOWN = 'This output is from an earlier run. Run its cell again to see more.'
const FREED = 'The tensor has been freed. Keep it in a variable to see more.'
const CHANGED = 'The values have changed since this was drawn. Run its cell again to see more.'

export interface Source {
  tile?(window: TileWindow): Floats
  row?(request: RowRequest): Bundle
}

const sources = new LRUCache<string, Source>({ max: MAX_SOURCES })
const copies = new LRUCache<Tensor, true>({ maxSize: MAX_COPIED_BYTES })
const listening = new WeakSet<DisplayHost>()
const latestLarge: { tensor?: Tensor } = {}

let checkpointing: Context | undefined

function releaseLatest(): void {
  latestLarge.tensor = undefined
}

/** Gives the tensor back for as long as something else holds it and its value stays the same, and then throws. */
export function holdWeakly(x: Tensor): () => Tensor {
  return recaller(new WeakRef(x), new WeakRef(variableOf('display', x)))
}

function recaller(reference: WeakRef<Tensor>, value: WeakRef<object>): () => Tensor {
  return () => {
    const x = reference.deref()
    if (!x) throw new Error(FREED)
    if (variableOf('display', x) !== value.deref()) throw new Error(CHANGED)
    return x
  }
}

/**
 * Like `holdWeakly`, but an unnamed tensor lasts a while too. A small one is copied to a bounded cache in host memory
 * (copied, because a small view can pin a large buffer), and the latest large one is held until the next cell starts.
 */
export function holdForZoom(x: Tensor): () => Tensor {
  if (x.size > MAX_COPIED_ELEMENTS) {
    latestLarge.tensor = x
    atCellStart(releaseLatest)
    return holdWeakly(x)
  }
  const values = measurable(x).data()
  const copy = tensor(values, { shape: x.shape, device: 'cpu' })
  copies.set(copy, true, { size: values.byteLength })
  return holdWeakly(copy)
}

/**
 * A new WeakRef keeps its target alive until the next microtask checkpoint, so a training loop that showed a table each
 * epoch would keep every epoch's gradients. A context with a queue of its own has a checkpoint after every script.
 */
function unpinWeakTargets(): void {
  checkpointing ??= createContext({}, { microtaskMode: 'afterEvaluate' })
  runInContext('', checkpointing)
}

function answer(comm: Comm, { id, ...request }: Request & Pick<Reply, 'id'>): void {
  const reply = (fields: Omit<Reply, 'id'>): void => comm.send({ id, ...fields })
  try {
    const source = sources.get(request.source ?? '')
    if (request.type === 'tile' && source?.tile) {
      const { buffer, byteOffset, byteLength, BYTES_PER_ELEMENT } = source.tile(request.window)
      const tile = Buffer.from(buffer, byteOffset, byteLength).toString('base64')
      reply({ bits: BYTES_PER_ELEMENT === 8 ? 64 : 32, tile })
    } else if (request.type === 'row' && source?.row) {
      reply({ bundle: source.row(request) })
    } else {
      reply({ error: UNKNOWN })
    }
  } catch (error) {
    reply({ error: error instanceof Error ? error.message : String(error) })
  }
}

/** Returns the name by which the extension can ask. Where the host has no comms, the source is never made. */
export function offer(makeSource: () => Source): string | undefined {
  const host = displayHost()
  if (!host?.onComm) return undefined
  listen(host)
  const name = crypto.randomUUID()
  sources.set(name, makeSource())
  unpinWeakTargets()
  return name
}

function listen(host: DisplayHost): void {
  if (listening.has(host)) return
  listening.add(host)
  host.onComm?.(COMM_TARGET, (comm) => comm.onMessage((data) => answer(comm, { ...(data as Request & Reply) })))
}
