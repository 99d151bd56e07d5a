import { checkRecorded } from './check.js'

checkRecorded('halves')
