import { checkRecorded } from './check.js'

checkRecorded('class-losses')
