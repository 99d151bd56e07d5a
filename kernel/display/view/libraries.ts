// These libraries take far longer to load than the rest of the kernel, so each is loaded when first used.
// The extension's build replaces this file with extension/src/libraries.ts, which bundles them.
import { loadLibrary } from '../../engine/load-library.js'

export interface Libraries {
  'd3-array': typeof import('d3-array')
  'd3-color': typeof import('d3-color')
  'd3-scale': Pick<typeof import('d3-scale'), 'scaleLinear' | 'scaleLog' | 'scaleSymlog'>
  'd3-scale-chromatic': Pick<
    typeof import('d3-scale-chromatic'),
    'interpolateRdBu' | 'interpolateViridis' | 'schemeObservable10'
  >
  'fast-png': typeof import('fast-png')
}

export const library: <Name extends keyof Libraries>(name: Name) => Libraries[Name] = loadLibrary
