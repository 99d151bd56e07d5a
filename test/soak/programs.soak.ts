import { test } from 'vitest'
import * as wb from '../../kernel/index.js'
import { checkPrograms } from '../faults/programs.js'

test('random programs agree with plain arrays, whenever they read, assign, collect or fail', () => {
  // Each new kernel costs a GPU a compile.
  checkPrograms(2, wb.deviceInfo().device === 'cpu' ? 300 : 8)
})
