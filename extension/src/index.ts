import type { JupyterFrontEndPlugin } from '@jupyterlab/application'
import { INotebookTracker, type NotebookPanel } from '@jupyterlab/notebook'
import { CommLink } from './kernelLink.js'
import { rendererFactory } from './renderer.js'

function connect(panel: NotebookPanel): void {
  const link = new CommLink(() => panel.sessionContext.session?.kernel)
  panel.content.rendermime.addFactory(rendererFactory(link))
}

/** A MIME renderer cannot reach a kernel, so each notebook gets a renderer of its own that can. */
const plugin: JupyterFrontEndPlugin<void> = {
  id: 'warpbook:kernel-link',
  description: "Lets Warpbook's outputs ask their notebook's kernel for detail.",
  autoStart: true,
  requires: [INotebookTracker],
  activate(_app, notebooks: INotebookTracker) {
    notebooks.forEach(connect)
    notebooks.widgetAdded.connect((_tracker, panel) => connect(panel))
  },
}

export default plugin
