import { getHashes } from 'node:crypto'
import { readFileSync } from 'node:fs'

export const CHANNELS = ['shell', 'control', 'stdin', 'iopub', 'hb'] as const
export type Channel = (typeof CHANNELS)[number]

export interface Connection {
  addresses: Record<Channel, string>
  key: string
  /** The hash behind the signatures. */
  algorithm: string
}

function parseConnection(text: string): Connection {
  const { transport = 'tcp', ip = '127.0.0.1', signature_scheme = 'hmac-sha256', key, ...ports } = JSON.parse(text)
  if (transport !== 'tcp' && transport !== 'ipc') throw new Error(`transport is ${transport}, not tcp or ipc`)
  if (typeof key !== 'string') throw new Error('key is missing')
  const algorithm = /^hmac-(.+)$/.exec(signature_scheme)?.[1] ?? ''
  if (!getHashes().includes(algorithm)) throw new Error(`signature_scheme ${signature_scheme} is unknown`)
  const addresses = CHANNELS.map((channel) => {
    const port = ports[`${channel}_port`]
    if (!Number.isInteger(port) || port <= 0) throw new Error(`${channel}_port is ${port}, not a port number`)
    return [channel, `${transport}://${ip}${transport === 'tcp' ? ':' : '-'}${port}`]
  })
  return { addresses: Object.fromEntries(addresses), key, algorithm }
}

/** Reads the file in which Jupyter tells a kernel where to listen. */
export function readConnection(path: string): Connection {
  try {
    return parseConnection(readFileSync(path, 'utf8'))
  } catch (error) {
    throw new Error(`cannot use the connection file ${path}: ${(error as Error).message}`)
  }
}
