#!/usr/bin/env bash
# Runs every test: Rust, C and C++, and Python.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo test --workspace --no-fail-fast
bindings/python/test.sh
