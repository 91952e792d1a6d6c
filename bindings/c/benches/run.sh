#!/usr/bin/env bash
# Builds and runs overhead.c against a fresh install. An argument is install.sh's BUILT.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
prefix=$(mktemp -d)
trap 'rm -rf "$prefix"' EXIT
"$here/../install.sh" "$prefix" "$@" >/dev/null
"${CC:-cc}" -O2 "$here/overhead.c" -I"$prefix/include" -L"$prefix/lib" -Wl,-rpath,"$prefix/lib" -lhiptime -lm -o "$prefix/overhead"
"$prefix/overhead"
