import { fuzzParsers } from '../faults/fuzz.js'

fuzzParsers(2, 5000)
