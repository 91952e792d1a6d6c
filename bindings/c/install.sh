#!/usr/bin/env bash
# Builds libhiptime, and installs it with its headers and its CMake and pkg-config files. PREFIX can be moved later.
set -euo pipefail

if [[ $# -lt 1 || $# -gt 2 || -z $1 || $1 == -* ]]; then
    echo "usage: $0 PREFIX [BUILT]   (BUILT: a folder that has libhiptime_c.so and .a, to skip the build)" >&2
    exit 2
fi
prefix=$1
built=${2:-}
here=$(cd "$(dirname "$0")" && pwd)

if [[ -z $built ]]; then
    built=${CARGO_TARGET_DIR:-$here/../../target}
    cargo build --release --manifest-path "$here/Cargo.toml" --target-dir "$built"
    built=$built/release
fi
version=$(sed -n '/^version = "/{s/^[^"]*"\(.*\)"/\1/p;q}' "$here/../../Cargo.toml")
major=${version%%.*}

install -d "$prefix"/{include,lib/pkgconfig,lib/cmake/hiptime}
install -m 644 "$here"/include/hiptime.{h,hpp} "$prefix/include"
install -m 644 "$built/libhiptime_c.a" "$prefix/lib/libhiptime.a"
install -m 755 "$built/libhiptime_c.so" "$prefix/lib/libhiptime.so.$major"
ln -sf "libhiptime.so.$major" "$prefix/lib/libhiptime.so"
for file in pkgconfig/hiptime.pc cmake/hiptime/hiptime-config{,-version}.cmake; do
    sed "s/@VERSION@/$version/; s/@MAJOR@/$major/" "$here/packaging/${file##*/}.in" >"$prefix/lib/$file"
done
echo "installed hiptime $version in $prefix"
