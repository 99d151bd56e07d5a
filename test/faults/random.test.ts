import { test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { fuzzParsers } from './fuzz.js'
import { checkPrograms } from './programs.js'

fuzzParsers(1, 200)

test('random programs agree with plain arrays, whenever they read, assign, collect or fail', () => {
  // Each new kernel costs a GPU a compile.
  checkPrograms(1, wb.deviceInfo().device === 'cpu' ? 30 : 4)
})
