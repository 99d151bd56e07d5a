export { type CsvOptions, readCsv } from './csv.js'
export type { ColumnOptions, Table } from './csv-table.js'
export { type LoadOptions, load, type SaveOptions, save, type TensorTree } from './load-save.js'
