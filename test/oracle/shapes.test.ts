import { checkRecorded } from './check.js'

checkRecorded('shapes')
