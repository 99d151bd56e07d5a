import { checkRecorded } from './check.js'

checkRecorded('ordering')
