import { type MessagePort, parentPort, workerData } from 'node:worker_threads'
import { Server } from './server.js'

await new Server(workerData, parentPort as MessagePort).start()
