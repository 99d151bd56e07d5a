import { checkRecorded } from './check.js'

checkRecorded('softmax')
