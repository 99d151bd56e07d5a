import { defineConfig } from 'vitest/config'

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    pool: 'forks',
    // The limits only catch hangs: speed is judged by the benchmarks.
    testTimeout: 180_000,
    hookTimeout: 180_000,
  },
})
