import { checkRecorded } from './check.js'

checkRecorded('moments')
