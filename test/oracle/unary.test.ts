import { checkRecorded } from './check.js'

checkRecorded('unary')
