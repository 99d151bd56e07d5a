import { type Bundle, displayHost } from './host.js'
import { type Markup, toHtml } from './view/markup.js'
import { MIME_TYPE, PAYLOAD_VERSION, type Pair, type Payload, type RunDetails } from './view/payload.js'

/** The forms of a display for front ends that lack the extension. */
export interface Forms {
  markup: Markup
  text: string
  picture?: { png: string; size: Pair }
}

export function toBundle(payload: Payload, { markup, text, picture }: Forms, details: RunDetails = {}): Bundle {
  const bundle: Bundle = {
    data: { [MIME_TYPE]: { version: PAYLOAD_VERSION, ...payload }, 'text/html': toHtml(markup), 'text/plain': text },
    metadata: { [MIME_TYPE]: details },
  }
  if (picture) {
    bundle.data['image/png'] = picture.png
    bundle.metadata['image/png'] = { height: picture.size[0], width: picture.size[1] }
  }
  return bundle
}

export function textBundle(text: string): Bundle {
  return { data: { 'text/plain': text }, metadata: {} }
}

export function show(bundle: Bundle): void {
  const host = displayHost()
  if (host) host.show(bundle)
  else console.log(bundle.data['text/plain'] ?? `[${Object.keys(bundle.data).join(', ')}]`)
}
