import { checkRecorded } from './check.js'

checkRecorded('indexing')
