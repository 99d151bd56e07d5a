import { checkRecorded } from './check.js'

checkRecorded('comparisons')
