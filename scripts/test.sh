#!/usr/bin/env bash
# Runs every test: Rust, C and C++, and Python. It ends with a count of those that lacked a tool.
set -euo pipefail
cd "$(dirname "$0")/.."
HIPTIME_TEST_SKIPPED=$(mktemp)
export HIPTIME_TEST_SKIPPED
trap 'rm -f "$HIPTIME_TEST_SKIPPED"' EXIT

outcome=0
cargo test --workspace --no-fail-fast || outcome=$?
bindings/python/test.sh || outcome=$?

skipped=$(sort -u -t $'\t' -k 1,1 "$HIPTIME_TEST_SKIPPED" | cut -f 2)
echo
echo "$(grep -c . <<<"$skipped") tests were skipped"
[ -z "$skipped" ] || sort <<<"$skipped" | uniq -c | sort -rn | sed -E 's/^( *[0-9]+) /\1 for lack of /'
[ "$outcome" = 0 ] || echo "some tests FAILED; see above"
exit "$outcome"
