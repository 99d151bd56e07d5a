import { textLine } from './format.js'
import { card, div, heading, type Markup, MUTED, picture, px, RULE, span } from './markup.js'
import type { ImagesPayload } from './payload.js'

const GAP = 8

export function imagesMarkup({ title, subtitle, size, across, images }: ImagesPayload): Markup {
  const figures = images.map(({ png, label }, index) =>
    div(
      `width:${px(size[1])}`,
      div(`outline:1px solid ${RULE}`, picture(png, size, label ?? `Image ${index}`, true)),
      label && div('font-size:11px;line-height:14px;margin-top:3px;text-align:center;overflow-wrap:break-word', label),
    ),
  )
  return card(
    heading(title, span(MUTED, subtitle)),
    div(`display:flex;flex-wrap:wrap;gap:${GAP}px;padding:1px;max-width:${px(across * (size[1] + GAP))}`, ...figures),
  )
}

export function imagesText({ title, subtitle, images }: ImagesPayload): string {
  const labels = images.flatMap(({ label }) => label ?? [])
  const line = textLine(title, subtitle)
  return labels.length > 0 ? `${line}\n${labels.join(', ')}` : line
}
