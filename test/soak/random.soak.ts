import { test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { fuzzParsers } from '../faults/fuzz.js'
import { checkPrograms } from '../faults/programs.js'

fuzzParsers(2, 5000)

test('random programs agree with plain arrays, whenever they read, assign, collect or fail', () => {
  // Each new kernel costs a GPU a compile.
  checkPrograms(2, wb.deviceInfo().device === 'cpu' ? 300 : 12)
})
