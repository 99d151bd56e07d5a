// What `import * as tslab from 'tslab'` gives a cell, so that notebooks written for tslab run unchanged.
import { randomUUID } from 'node:crypto'
import { jupyter } from './front-end.js'
import { typescriptVersion } from './versions.js'

/** Shows content of one MIME type a call. */
export interface Display {
  javascript(source: string): void
  html(markup: string): void
  markdown(markup: string): void
  latex(markup: string): void
  svg(markup: string): void
  png(bytes: Uint8Array): void
  jpeg(bytes: Uint8Array): void
  gif(bytes: Uint8Array): void
  pdf(bytes: Uint8Array): void
  text(text: string): void
  raw(mimeType: string, content: string | Uint8Array): void
}

function displayThrough(send: (data: Record<string, string>) => void): Display {
  const as = (mimeType: string) => (content: string | Uint8Array) =>
    send({ [mimeType]: content instanceof Uint8Array ? Buffer.from(content).toString('base64') : content })
  return {
    javascript: as('text/javascript'),
    html: as('text/html'),
    markdown: as('text/markdown'),
    latex: as('text/latex'),
    svg: as('image/svg+xml'),
    png: as('image/png'),
    jpeg: as('image/jpeg'),
    gif: as('image/gif'),
    pdf: as('application/pdf'),
    text: as('text/plain'),
    raw: (mimeType, content) => as(mimeType)(content),
  }
}

/** Adds a new output with each call. */
export const display: Display = displayThrough((data) => jupyter.show(data))

/** A display whose every call replaces the output of the one before. */
export function newDisplay(): Display {
  const id = randomUUID()
  let isShown = false
  return displayThrough((data) => {
    if (isShown) jupyter.update(id, data)
    else jupyter.show(data, { id })
    isShown = true
  })
}

/** `tslab` is the release whose API this module follows. */
export const versions = { tslab: '1.0.22', typescript: typescriptVersion, node: process.version }
