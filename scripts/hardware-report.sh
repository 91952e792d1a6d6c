#!/usr/bin/env bash
# Checks hiptime on a GPU, and writes a report in under eight minutes.
#
#   hardware-report.sh --pack FOLDER    where there is a Rust toolchain: builds all that the other form needs
#   FOLDER/hardware-report.sh [--device cuda:0] [--out FOLDER] [--small]    on the GPU's machine, with only Python 3
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)

if [[ ${1:-} != --pack ]]; then
    exec "${PYTHON:-python3}" "$here/hardware_report.py" "$@"
fi

folder=${2:?give the folder to pack into}
tests=(ops fills language methods)
built=$(cargo test --manifest-path "$here/../Cargo.toml" --profile "${PROFILE:-release}" --no-run \
    --message-format json-render-diagnostics "${tests[@]/#/--test=}")
mkdir -p "$folder/tests"
while read -r program; do
    name=${program##*/}
    if [[ $name == hiptime ]]; then cp "$program" "$folder"; else cp "$program" "$folder/tests/${name%-*}"; fi
done < <(sed -n 's/.*"executable":"\([^"]*\)".*/\1/p' <<<"$built")
cp "$here"/hardware{-report.sh,_report.py,_probes.py} "$here"/../examples/gemm{.hip,.toml,-reference.toml} "$folder"
echo "copy $folder to the machine with the GPU, and run hardware-report.sh in it"
