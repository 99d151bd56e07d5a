import { checkRecorded } from './check.js'

checkRecorded('elementwise-losses')
