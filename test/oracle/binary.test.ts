import { checkRecorded } from './check.js'

checkRecorded('binary')
