import { checkRecorded } from './check.js'

checkRecorded('norms')
