import { checkRecorded } from './check.js'

checkRecorded('creation')
