import { checkRecorded } from './check.js'

checkRecorded('extremes')
