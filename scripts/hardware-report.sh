#!/usr/bin/env bash
# Checks hiptime on a GPU in under eight minutes. It prints a report, and leaves that and an archive of logs.
#
#   hardware-report.sh --pack FOLDER    where there are Rust and maturin: builds all that the other form needs
#   FOLDER/hardware-report.sh [--device cuda:0] [--out FOLDER] [--small]    on the GPU's machine, with only Python 3
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

if [[ ${1:-} != --pack ]]; then
    exec "${PYTHON:-python3}" "$here/hardware_report.py" "$@"
fi

command -v maturin >/dev/null || { echo "packing needs maturin; pip install maturin" >&2 && exit 2; }
mkdir -p "${2:?give the folder to pack into}"
folder=$(cd "$2" && pwd)
profile=${PROFILE:-release}
most_mib=${MOST_MIB:-58}
tests=(ops fills language methods clocks)
stripped=$(mktemp -d)
trap 'rm -rf "$stripped"' EXIT
cd "$here/.."
built=$(cargo test --profile "$profile" --no-run --message-format json-render-diagnostics "${tests[@]/#/--test=}")
while read -r program; do
    name=${program##*/}
    if [[ $name == hiptime ]]; then strip -o "$folder/hiptime" "$program"; else strip -o "$stripped/${name%-*}" "$program"; fi
done < <(sed -n 's/.*"executable":"\([^"]*\)".*/\1/p' <<<"$built")
tar -czf "$folder/tests.tar.gz" -C "$stripped" "${tests[@]}"
rm -f "$folder"/hiptime-*.whl
maturin build --profile "$profile" --strip --compatibility linux --out "$folder"
cp scripts/hardware{-report.sh,_report.py,_probes.py,_failures.hip,_failures.toml} examples/{gemm.hip,gemm.toml,gemm-reference.toml,transpose.hip,transpose.toml,triton_matmul.py} "$folder"
uname -m >"$folder/processor"
mib=$(du -sm --apparent-size "$folder" | cut -f1)
if ((mib > most_mib)); then
    echo "$folder has $mib MiB, and the limit is $most_mib; pack the release profile into an empty folder, or raise MOST_MIB" >&2
    exit 1
fi
echo "copy $folder ($mib MiB) to the $(uname -m) machine with the GPU, and run hardware-report.sh in it"
