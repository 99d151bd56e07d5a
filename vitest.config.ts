import { defineConfig } from 'vitest/config'

const NEEDS_PYTHON = ['test/**/*.{jupyter,python}.test.ts', 'test/browser/**/*.test.ts']

export default defineConfig({
  test: {
    pool: 'forks',
    // Left to itself, a GPU would run most tests on the interpreter alone.
    env: { WARPBOOK_GPU_KERNELS: process.env.WARPBOOK_GPU_KERNELS ?? 'compiled' },
    // The limits only catch hangs: speed is judged by the benchmarks.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    projects: [
      // These need only Node, so they also run from the offline archive.
      { extends: true, test: { name: 'core', include: ['test/**/*.test.ts'], exclude: NEEDS_PYTHON } },
      { extends: true, test: { name: 'python', include: NEEDS_PYTHON } },
    ],
  },
})
