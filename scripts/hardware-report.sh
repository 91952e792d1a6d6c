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
mkdir -p "${2:?give the folder to pack into}/tests"
folder=$(cd "$2" && pwd)
profile=${PROFILE:-release}
tests=(ops fills language methods clocks)
cd "$here/.."
built=$(cargo test --profile "$profile" --no-run --message-format json-render-diagnostics "${tests[@]/#/--test=}")
while read -r program; do
    name=${program##*/}
    if [[ $name == hiptime ]]; then strip -o "$folder/hiptime" "$program"; else strip -o "$folder/tests/${name%-*}" "$program"; fi
done < <(sed -n 's/.*"executable":"\([^"]*\)".*/\1/p' <<<"$built")
rm -f "$folder"/hiptime-*.whl
maturin build --profile "$profile" --strip --compatibility linux --out "$folder"
cp scripts/hardware{-report.sh,_report.py,_probes.py} examples/gemm{.hip,.toml,-reference.toml} "$folder"
echo "copy $folder ($(du -sm "$folder" | cut -f1) MiB) to the machine with the GPU, and run hardware-report.sh in it"
