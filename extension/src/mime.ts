import type { IRenderMime } from '@jupyterlab/rendermime-interfaces'
import { NO_KERNEL } from './kernelLink.js'
import { rendererFactory } from './renderer.js'

/** Draws Warpbook's outputs anywhere in JupyterLab, from what is saved in them. */
const extension: IRenderMime.IExtension = {
  id: 'warpbook:renderer',
  description: "Draws Warpbook's outputs.",
  rendererFactory: rendererFactory(NO_KERNEL),
  dataType: 'json',
}

export default extension
