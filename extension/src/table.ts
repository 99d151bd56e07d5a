import { Clipboard } from '@jupyterlab/apputils'
import { badge, card, note } from '../../kernel/display/view/markup.js'
import type { TablePayload } from '../../kernel/display/view/payload.js'
import type { RowRequest } from '../../kernel/display/view/protocol.js'
import { sparklineMarkup } from '../../kernel/display/view/sparkline.js'
import { cellMarkup, isNumeric, tableHeading, VERDICT_COLORS } from '../../kernel/display/view/table.js'
import { toCsv } from './csv.js'
import { button, create, messageOf, toDom, toNode } from './dom.js'
import { compareCells } from './sorting.js'

const FEW_ROWS = 10

type Part = RowRequest['part']
type OpenRow = (row: number, part: Part) => Promise<HTMLElement>

export function tableView(table: TablePayload, openRow: OpenRow): HTMLElement {
  return new TableView(table, openRow).node
}

class TableView {
  readonly node: HTMLElement
  private readonly headers: HTMLElement[]
  private readonly rows: HTMLElement[]
  private readonly body = create('tbody', {})
  private readonly detail = create('div', { class: 'warpbook-detail', hidden: '' })
  private readonly status = create('span', { class: 'warpbook-hint', role: 'status' })
  private readonly filter = create('input', {
    type: 'search',
    placeholder: 'Filter',
    'aria-label': 'Filter rows',
  })
  /** Only a table of parameters has verdicts, and only its rows open. */
  private readonly verdictColumn: number
  private sort?: { column: number; direction: number }
  private opened?: { row: number; part: Part }

  constructor(
    private readonly table: TablePayload,
    private readonly openRow: OpenRow,
  ) {
    this.verdictColumn = table.columns.findIndex(({ type }) => type === 'verdict')
    this.headers = table.columns.map((_, column) => this.header(column))
    this.rows = table.rows.map((_, row) => this.row(row))
    this.filter.addEventListener('input', () => this.arrange())
    const grid = create(
      'table',
      { 'aria-label': table.title },
      create('thead', {}, create('tr', {}, ...this.headers)),
      this.body,
    )
    this.node = toDom(card(tableHeading(table)))
    if (this.rows.length > 1) this.node.append(this.toolbar())
    if (this.rows.length > 0) this.node.append(create('div', { class: 'warpbook-table' }, grid), this.detail)
    this.node.append(...table.notes.map(note).map(toNode))
    this.arrange()
  }

  private toolbar(): HTMLElement {
    const copy = button('Copy CSV', () => {
      const rows = this.visibleRows().map((row) => this.table.rows[row])
      Clipboard.copyToSystem(toCsv(this.table.columns, rows))
      this.status.textContent = 'Copied.'
    })
    const tallies = Object.entries(VERDICT_COLORS).map(([verdict, color]) => {
      const count = this.table.rows.filter((row) => row[this.verdictColumn] === verdict).length
      const toggle = (): void => {
        this.filter.value = this.filter.value === verdict ? '' : verdict
        this.arrange()
      }
      return (
        count > 0 &&
        button(badge(`${count} ${verdict}`, color), toggle, { class: 'warpbook-plain', title: 'Show only these' })
      )
    })
    this.filter.hidden = this.verdictColumn < 0 && this.rows.length <= FEW_ROWS
    return create('div', { class: 'warpbook-toolbar' }, this.filter, ...tallies, copy, this.status)
  }

  private header(index: number): HTMLElement {
    const column = this.table.columns[index]
    const sortBy = (): void => {
      // The greatest numbers and the most urgent verdicts come first; a third click restores the model's order.
      const first = isNumeric(column) ? -1 : 1
      if (this.sort?.column !== index) this.sort = { column: index, direction: first }
      else this.sort = this.sort.direction === first ? { column: index, direction: -first } : undefined
      this.arrange()
    }
    const isSortable = column.type !== 'histogram' && this.table.rows.length > 1
    const label = isSortable ? button(column.name, sortBy, { class: 'warpbook-plain' }) : column.name
    return create(
      'th',
      { scope: 'col', title: column.help, class: isNumeric(column) ? 'warpbook-number' : undefined },
      label,
    )
  }

  private row(row: number): HTMLElement {
    const cells = this.table.columns.map((column, index) => {
      const cell = this.table.rows[row][index]
      const content = column.type === 'histogram' && cell ? sparklineMarkup(String(cell)) : cellMarkup(cell, column)
      if (index > 0 || this.verdictColumn < 0)
        return create('td', { class: isNumeric(column) ? 'warpbook-number' : undefined }, content)
      const firstPart = this.table.rows[row][this.verdictColumn] === 'missing' ? 'weights' : 'gradient'
      const toggle = (): Promise<void> => this.open(this.opened?.row === row ? undefined : { row, part: firstPart })
      return create(
        'td',
        {},
        button(content, toggle, { class: 'warpbook-plain warpbook-opener', 'aria-expanded': 'false' }),
      )
    })
    return create('tr', {}, ...cells)
  }

  private visibleRows(): number[] {
    const { columns, rows } = this.table
    const wanted = this.filter.value.trim().toLowerCase()
    const searched = [...columns.keys()].filter((index) => ['text', 'verdict'].includes(columns[index].type))
    const matches = (row: number): boolean =>
      searched.some((index) => String(rows[row][index]).toLowerCase().includes(wanted))
    const visible = [...rows.keys()].filter((row) => wanted === '' || matches(row))
    if (!this.sort) return visible
    const { column, direction } = this.sort
    return visible.sort((a, b) => compareCells(rows[a][column], rows[b][column], columns[column], direction))
  }

  private arrange(): void {
    const visible = this.visibleRows()
    this.body.replaceChildren(...visible.map((row) => this.rows[row]))
    this.status.textContent = visible.length < this.rows.length ? `${visible.length} of ${this.rows.length} rows` : ''
    for (const [index, header] of this.headers.entries()) {
      header.ariaSort = this.sort?.column !== index ? null : this.sort.direction > 0 ? 'ascending' : 'descending'
    }
  }

  private async open(opened: TableView['opened']): Promise<void> {
    this.opened = opened
    for (const [row, node] of this.rows.entries()) {
      node.querySelector('.warpbook-opener')?.setAttribute('aria-expanded', String(row === opened?.row))
    }
    this.detail.hidden = !opened
    if (!opened) return
    const hadFocus = this.detail.contains(document.activeElement)
    const tabs = (['gradient', 'weights'] as const).map((part) =>
      button(part, () => this.open({ row: opened.row, part }), { 'aria-pressed': String(part === opened.part) }),
    )
    const content = create('div', { class: 'warpbook-hint' }, 'Waiting for the kernel…')
    this.detail.replaceChildren(create('div', { class: 'warpbook-toolbar' }, ...tabs), content)
    if (hadFocus) tabs.find((tab) => tab.ariaPressed === 'true')?.focus()
    try {
      content.replaceWith(await this.openRow(opened.row, opened.part))
    } catch (error) {
      content.textContent = messageOf(error)
    }
  }
}
