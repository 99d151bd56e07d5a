// Compares the outputs that a cell saved with those of a fresh run.
import { isDeepStrictEqual, stripVTControlCharacters } from 'node:util'
import { MIME_TYPE } from '../display/view/payload.js'
import { compareDisplays } from './displays.js'
import { joinLines, type Output } from './notebook-file.js'
import { compareJson, compareText, type Difference, differing, type Tolerance } from './numbers.js'

export interface Rules extends Tolerance {
  sanitize(text: string): string
}

type Forms = Record<string, unknown>

/** As in nbval: their bytes depend on the encoder, and a widget's id is random. */
const NOT_COMPARED = ['image/png', 'image/jpeg', 'application/vnd.jupyter.widget-view+json']

const isJson = (type: string): boolean => /^application\/(.*\+)?json$/.test(type)

function compareForm(where: string, saved: unknown, got: unknown, rules: Rules): Difference[] {
  const [before, after] = [saved, got].map((text) => rules.sanitize(stripVTControlCharacters(joinLines(text))))
  return compareText(where, before, after, rules)
}

function compareOwnDisplay(saved: Forms, got: Forms, rules: Rules): Difference[] {
  const isIdentical = [MIME_TYPE, 'image/png'].every((type) => isDeepStrictEqual(saved[type], got[type]))
  // The same numbers must also read the same. Close ones may round to different text.
  if (isIdentical) return compareForm('text/plain', saved['text/plain'], got['text/plain'], rules)
  try {
    return compareDisplays(saved, got, rules)
  } catch (error) {
    return [{ where: 'display', saved: `one that cannot be read (${(error as Error).message})`, got: 'a whole one' }]
  }
}

function compareBundles(saved: Forms, got: Forms, rules: Rules): Difference[] {
  if (MIME_TYPE in saved && MIME_TYPE in got) return compareOwnDisplay(saved, got, rules)
  const [before, after] = [saved, got].map((forms) => Object.keys(forms).sort().join(', '))
  if (before !== after) return [{ where: 'MIME types', saved: before, got: after }]
  return Object.keys(saved)
    .filter((type) => !NOT_COMPARED.includes(type))
    .flatMap((type) => (isJson(type) ? compareJson : compareForm)(type, saved[type], got[type], rules))
}

/** How a stream is cut into outputs, and where they fall among the others, depends on timing. */
function partsOf(outputs: Output[]): { texts: Record<string, string>; bundles: Forms[] } {
  const texts: Record<string, string> = { stdout: '', stderr: '', error: '' }
  const bundles: Forms[] = []
  for (const output of outputs) {
    if (output.output_type === 'stream') texts[output.name] += joinLines(output.text)
    else if (output.output_type === 'error') texts.error += `${output.ename}: ${output.evalue}\n`
    else bundles.push(output.data)
  }
  return { texts, bundles }
}

export function compareOutputs(savedOutputs: Output[], gotOutputs: Output[], rules: Rules): Difference[] {
  const [saved, got] = [savedOutputs, gotOutputs].map(partsOf)
  const inTexts = Object.keys(got.texts).flatMap((name) => compareForm(name, saved.texts[name], got.texts[name], rules))
  if (saved.bundles.length !== got.bundles.length)
    return [...inTexts, ...differing('number of displays', saved.bundles.length, got.bundles.length)]
  const inBundles = saved.bundles.flatMap((forms, index) =>
    compareBundles(forms, got.bundles[index], rules).map((difference) =>
      saved.bundles.length > 1 ? { ...difference, where: `display ${index + 1}, ${difference.where}` } : difference,
    ),
  )
  return [...inTexts, ...inBundles]
}
