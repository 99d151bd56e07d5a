// A heatmap with extra axes opens as facets. Picking one, or moving a slider, shows that slice at full size.
import { asSlices, mosaicLayout, perAxis, product, unravel } from '../../../kernel/display/view/geometry.js'
import { describeFacets, facetsMarkup, heatmapHeading, type Overview } from '../../../kernel/display/view/heatmap.js'
import { card } from '../../../kernel/display/view/markup.js'
import type { HeatmapPayload, Pair } from '../../../kernel/display/view/payload.js'
import { areaOf, button, create, pointerIn, toDom } from '../dom.js'
import { Readout } from '../readout.js'
import { SliceView } from './sliceView.js'
import { type AskForTile, decodeOverview, describeCell, savedTile } from './tiles.js'

function facetsView(heatmap: HeatmapPayload, overview: Overview, onPick: (slice: number) => void): HTMLElement {
  const { facets, facetSize, corner } = mosaicLayout(heatmap)
  const [depth, ...block] = heatmap.block
  const picture = toDom(facetsMarkup(heatmap, overview))
  const surface = create('div', { class: 'warpbook-surface warpbook-facets' })
  const readout = new Readout()
  const locate = (event: MouseEvent): { slice: number; element: Pair } | undefined => {
    const point = pointerIn(surface, event)
    for (let facet = 0; facet < facets; facet++) {
      const within = perAxis((axis) => point[axis] - corner(facet)[axis])
      if (within.some((pixels, axis) => pixels < 0 || pixels >= facetSize[axis])) continue
      return {
        slice: facet * depth,
        element: perAxis((axis) => Math.floor(within[axis] / heatmap.mosaic.magnify[axis]) * block[axis]),
      }
    }
    return undefined
  }
  surface.addEventListener('pointermove', (event) => {
    const found = locate(event)
    if (!found) return readout.hide()
    const text = describeCell(heatmap, savedTile(heatmap, overview.levels, found.slice), found.element)
    readout.show(text, surface, pointerIn(surface, event))
  })
  surface.addEventListener('pointerleave', () => readout.hide())
  surface.addEventListener('click', (event) => {
    const found = locate(event)
    if (found) onPick(found.slice)
  })
  areaOf(picture).append(surface)
  return create(
    'div',
    {},
    picture,
    readout.node,
    create('div', { class: 'warpbook-hint' }, `${describeFacets(heatmap)} Click a slice to open it.`),
  )
}

function facetedView(heatmap: HeatmapPayload, overview: Overview, single: SliceView): HTMLElement[] {
  const leading = heatmap.shape.slice(0, -2)
  const sliders = leading.map((size, axis) =>
    create('input', {
      type: 'range',
      min: 0,
      max: size - 1,
      value: 0,
      'aria-label': `Index on axis ${axis}`,
    }),
  )
  const indices = leading.map(() => create('span', { class: 'warpbook-index' }))
  const show = (slice: number | undefined): void => {
    facets.hidden = slice !== undefined
    single.node.hidden = slice === undefined
    showAll.ariaPressed = String(slice === undefined)
    for (const [axis, index] of unravel(slice ?? 0, leading).entries()) {
      sliders[axis].valueAsNumber = index
      indices[axis].textContent = slice === undefined ? 'all' : String(index)
    }
    if (slice !== undefined) single.showSlice(slice)
  }
  const chosenSlice = (): number =>
    sliders.reduce((slice, slider, axis) => slice + slider.valueAsNumber * product(leading.slice(axis + 1)), 0)
  const facets = facetsView(heatmap, overview, (slice) => {
    show(slice)
    single.focus()
  })
  const showAll = button('All slices', () => show(facets.hidden ? undefined : 0))
  for (const slider of sliders) slider.addEventListener('input', () => show(chosenSlice()))
  show(undefined)
  const controls = sliders.map(
    (slider, axis) => leading[axis] > 1 && create('label', {}, `axis ${axis}`, slider, indices[axis]),
  )
  return [create('div', { class: 'warpbook-toolbar' }, showAll, ...controls), facets, single.node]
}

export function heatmapView(heatmap: HeatmapPayload, png: string, ask: AskForTile): HTMLElement {
  const levels = decodeOverview(heatmap, png)
  const single = new SliceView(heatmap, levels, ask)
  const root = toDom(card(heatmapHeading(heatmap)))
  root.append(...(asSlices(heatmap.shape)[0] > 1 ? facetedView(heatmap, { levels, png }, single) : [single.node]))
  return root
}
