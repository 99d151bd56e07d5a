import type { IRenderMime } from '@jupyterlab/rendermime-interfaces'
import { Widget } from '@lumino/widgets'
import { MIME_TYPE } from '../../kernel/display/view/payload.js'
import type { KernelLink } from './kernelLink.js'
import { renderBundle } from './render.js'

class Renderer extends Widget implements IRenderMime.IRenderer {
  constructor(private readonly link: KernelLink) {
    super()
    this.addClass('warpbook-output')
  }

  async renderModel(model: IRenderMime.IMimeModel): Promise<void> {
    this.node.replaceChildren(renderBundle(model, this.link))
  }
}

export function rendererFactory(link: KernelLink): IRenderMime.IRendererFactory {
  return {
    // Safe for untrusted notebooks: a payload is checked, and its strings only ever become text.
    safe: true,
    mimeTypes: [MIME_TYPE],
    defaultRank: 0,
    createRenderer: () => new Renderer(link),
  }
}
