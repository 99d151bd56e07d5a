import { type Attributes, type Child, element, type Markup } from '../../kernel/display/view/markup.js'

const SVG = 'http://www.w3.org/2000/svg'
const SVG_TAGS = new Set(['svg', 'path', 'rect'])

export function toNode(child: Child | Node): Node | string {
  if (child instanceof Node) return child
  return typeof child === 'object' ? toDom(child) : child || ''
}

export function toDom({ tag, attributes, children }: Markup): HTMLElement {
  const node = (SVG_TAGS.has(tag) ? document.createElementNS(SVG, tag) : document.createElement(tag)) as HTMLElement
  for (const [name, value] of Object.entries(attributes))
    if (value !== undefined) node.setAttribute(name, String(value))
  node.append(...children.map(toNode))
  return node
}

/** An element whose children may be live nodes as well as markup. */
export function create<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes,
  ...children: (Child | Node)[]
): HTMLElementTagNameMap[Tag] {
  const node = toDom(element(tag, attributes))
  node.append(...children.map(toNode))
  return node as HTMLElementTagNameMap[Tag]
}

export function button(content: Child, onClick: () => void, attributes: Attributes = {}): HTMLButtonElement {
  const node = create('button', { type: 'button', class: 'warpbook-button', ...attributes }, content)
  node.addEventListener('click', onClick)
  return node
}

/** The box that a frame's axes surround. */
export function areaOf(root: HTMLElement): HTMLElement {
  return root.querySelector('.warpbook-area') as HTMLElement
}

/** Where a pointer is, in pixels down and across from the element's corner. */
export function pointerIn(node: HTMLElement, { clientX, clientY }: MouseEvent): [number, number] {
  const { top, left } = node.getBoundingClientRect()
  return [clientY - top, clientX - left]
}

export function isShortcut({ ctrlKey, metaKey, altKey, shiftKey, key }: KeyboardEvent): boolean {
  return ctrlKey || metaKey || altKey || (shiftKey && key === 'Enter')
}

export function onKeys(node: HTMLElement, actions: Record<string, (event: KeyboardEvent) => void>): void {
  node.addEventListener('keydown', (event) => {
    if (isShortcut(event) || !Object.hasOwn(actions, event.key)) return
    event.preventDefault()
    actions[event.key](event)
  })
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}
