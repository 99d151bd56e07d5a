#!/usr/bin/env bash
# Runs the tests, the soak, the benchmarks or any script from the unpacked offline archive, with the Node that it carries.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH="$PWD/bin:$PATH"
case "${1-}" in
  test) exec node node_modules/vitest/vitest.mjs run --project core "${@:2}" ;;
  soak) exec node node_modules/vitest/vitest.mjs run --config test/soak/vitest.config.ts "${@:2}" ;;
  bench) exec node build/bench/main.js "${@:2}" ;;
  node) exec "$@" ;;
  *) echo "usage: $0 test|soak|bench|node [arguments]" >&2; exit 2 ;;
esac
