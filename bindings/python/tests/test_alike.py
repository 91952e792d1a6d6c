"""Functions get the statuses that the commands give the same candidates as kernels."""

import itertools
from pathlib import Path

import numpy as np
import pytest

import hiptime

TABLE = Path(__file__).parents[3] / "tests" / "checking" / "candidates.txt"
RECORDS = [record.splitlines() for record in TABLE.read_text().split("\n\n")[1:]]


def function(body):
    launches, code = itertools.count(1), compile(body, "<candidate>", "exec")

    def candidate(x):
        y = np.full_like(x, np.nan)

        def work():
            y[:] = 2 * x + 1

        exec(code, {"np": np, "x": x, "y": y, "work": work, "launch": next(launches)})
        return y

    return candidate


def make(seed):
    return np.random.default_rng(seed).uniform(-1, 1, 1024).astype(np.float32)


@pytest.mark.parametrize("mode", ["check", "strict"])
def test_each_candidate_of_the_table_has_its_status(mode):
    expected = dict(head.split(": ") for head, _, _ in RECORDS)
    candidates = {name: function(body) for name, (_, _, body) in zip(expected, RECORDS, strict=True)}
    report = hiptime.compare(function("work()"), candidates, inputs=make, precision=90, max_time=30, **{mode: True})
    assert len(expected) >= 20
    assert {result.name: result.status for result in report.results[1:]} == expected
