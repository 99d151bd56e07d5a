// Stands in for kernel/display/view/libraries.ts in the browser.
import * as array from 'd3-array'
import * as color from 'd3-color'
import { scaleLinear, scaleLog, scaleSymlog } from 'd3-scale'
import { interpolateRdBu, interpolateViridis, schemeObservable10 } from 'd3-scale-chromatic'
import * as png from 'fast-png'
import type { Libraries } from '../../kernel/display/view/libraries.js'

const libraries: Libraries = {
  'd3-array': array,
  'd3-color': color,
  'd3-scale': { scaleLinear, scaleLog, scaleSymlog },
  'd3-scale-chromatic': { interpolateRdBu, interpolateViridis, schemeObservable10 },
  'fast-png': png,
}

export function library<Name extends keyof Libraries>(name: Name): Libraries[Name] {
  return libraries[name]
}
