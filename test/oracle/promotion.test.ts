import { checkRecorded } from './check.js'

checkRecorded('promotion')
