import { checkRecorded } from './check.js'

checkRecorded('linalg')
