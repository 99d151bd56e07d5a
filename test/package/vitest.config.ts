import { defineConfig } from 'vitest/config'

// These install packages and build the addon from nothing, which takes too long for `npm test`.
export default defineConfig({
  test: { include: ['test/package/*.slow.ts'], fileParallelism: false, testTimeout: 1_200_000, hookTimeout: 1_200_000 },
})
