import type { Bundle } from '../../kernel/display/host.js'
import { imagesMarkup } from '../../kernel/display/view/images.js'
import { card, element } from '../../kernel/display/view/markup.js'
import { progressMarkup } from '../../kernel/display/view/progress.js'
import { summaryMarkup } from '../../kernel/display/view/summary.js'
import { chartView } from './chart.js'
import { messageOf, toDom } from './dom.js'
import { heatmapView } from './heatmap/view.js'
import type { KernelLink } from './kernelLink.js'
import { parseBundle } from './schema.js'
import { tableView } from './table.js'

function draw(bundle: Bundle, link: KernelLink): HTMLElement {
  const { payload, details } = parseBundle(bundle)
  const { source } = details
  switch (payload.kind) {
    case 'summary':
      return toDom(summaryMarkup(payload, details))
    case 'progress':
      return toDom(progressMarkup(payload, details))
    case 'images':
      return toDom(imagesMarkup(payload))
    case 'chart':
      return chartView(payload)
    case 'heatmap':
      return heatmapView(payload, String(bundle.data['image/png']), (window) =>
        link.ask({ type: 'tile', source, window }),
      )
    case 'table':
      return tableView(payload, async (row, part) => {
        const answer = await link.ask({ type: 'row', source, row, part })
        return renderBundle(answer.bundle ?? { data: {}, metadata: {} }, link)
      })
  }
}

/** An output that cannot be drawn says why and shows its text form. */
export function renderBundle(bundle: Bundle, link: KernelLink): HTMLElement {
  try {
    return draw(bundle, link)
  } catch (error) {
    const text = bundle.data['text/plain']
    return toDom(
      card(
        element(
          'div',
          { class: 'warpbook-problem', role: 'alert' },
          `Warpbook cannot draw this output: ${messageOf(error)}`,
        ),
        typeof text === 'string' && element('pre', {}, text),
      ),
    )
  }
}
