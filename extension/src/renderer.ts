import type { IRenderMime } from '@jupyterlab/rendermime-interfaces'
import { Widget } from '@lumino/widgets'
import { MIME_TYPE } from '../../kernel/display/view/payload.js'
import { isShortcut } from './dom.js'
import type { KernelLink } from './kernelLink.js'
import { renderBundle } from './render.js'

class Renderer extends Widget implements IRenderMime.IRenderer {
  constructor(private readonly link: KernelLink) {
    super()
    this.addClass('warpbook-output')
    // A control keeps its plain keys: to JupyterLab, arrows change cell, Enter edits and `0 0` restarts the kernel.
    this.node.addEventListener('keydown', (event) => {
      if (event.key === 'Escape') this.node.closest<HTMLElement>('.jp-Cell')?.focus()
      else if (event.target !== this.node && !isShortcut(event)) event.stopPropagation()
    })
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
