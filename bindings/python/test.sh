#!/bin/sh
# Builds the wheel, installs it in a virtual environment outside the checkout, and tests it there.
# HIPTIME_TEST_VENV names an environment to keep and use again. Arguments go to pytest.
set -eu

root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
venv=${HIPTIME_TEST_VENV:-$scratch/venv}

[ -x "$venv/bin/python" ] || "${PYTHON:-python3}" -m venv "$venv"
PATH=$(cd "$venv/bin" && pwd):$PATH
pip_install() { python -m pip install --quiet --disable-pip-version-check --no-compile "$@"; }
pip_install -r "$root/bindings/python/tests/requirements.txt"

cd "$root"
maturin build --profile dev --compatibility linux --out "$scratch/wheels"
pip_install --force-reinstall --no-deps "$scratch"/wheels/hiptime-*.whl
cargo build --package hiptime-standin
HIPTIME_TEST_STANDIN=$(cargo metadata --format-version 1 --no-deps |
    python -c 'import json, sys; print(json.load(sys.stdin)["target_directory"])')/debug/libhiptime_standin.so
export HIPTIME_TEST_STANDIN

cd "$scratch"
python -m pytest -p no:cacheprovider "$root/bindings/python/tests" "$@"
