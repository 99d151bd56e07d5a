import { checkRecorded } from './check.js'

checkRecorded('sums')
