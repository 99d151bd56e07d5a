import { defineConfig } from 'vitest/config'

export default defineConfig({
  test: {
    root: new URL('../..', import.meta.url).pathname,
    include: ['test/soak/**/*.soak.ts'],
    pool: 'forks',
    env: { WARPBOOK_GPU_KERNELS: process.env.WARPBOOK_GPU_KERNELS ?? 'compiled' },
    maxConcurrency: 8,
    testTimeout: 600_000,
    hookTimeout: 180_000,
  },
})
