#!/usr/bin/env bash
# Builds and runs overhead.c against a fresh install. An argument is install.sh's BUILT.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
prefix=$(mktemp -d)
trap 'rm -rf "$prefix"' EXIT
"$here/../install.sh" "$prefix" "$@" >/dev/null
"${CC:-cc}" -O2 "$here/overhead.c" -I"$prefix/include" -L"$prefix/lib" -Wl,-rpath,"$prefix/lib" -lhiptime -lm -o "$prefix/overhead"
gemm=$here/../../../examples/gemm.toml
cargo run -q --release --manifest-path "$here/../../../Cargo.toml" -- tune "$gemm" --trials 1 --store "$prefix/s.db" >/dev/null
"$prefix/overhead" "$prefix/s.db" "$gemm"
