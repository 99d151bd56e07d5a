import { checkRecorded } from './check.js'

checkRecorded('integers')
