"""Functions on NumPy's arrays, checked and ranked."""

import itertools
import threading
import time

import numpy as np
import pytest

import hiptime

# The fewest samples reach this precision, so no test waits or depends on the machine's speed.
BRIEFLY = {"precision": 90, "max_time": 30}


def make(seed, n=1000):
    return np.random.default_rng(seed).uniform(-1, 1, n).astype(np.float32), 2.0


def affine(x, by):
    return by * x + 1


def outcomes(*candidates, old=affine, inputs=make, **options):
    report = hiptime.compare(old, *candidates, inputs=inputs, **BRIEFLY, **options)
    return [result.error or "ok" for result in report.results[1:]]


def assert_outcomes(expected, found):
    assert len(found) == len(expected)
    for part, error in zip(expected, found, strict=True):
        assert part == error if part == "ok" else part in error


def counting(skips):
    calls, last = itertools.count(1), []

    def candidate(x, by):
        if not skips(next(calls)):
            last[:] = [affine(x, by)]
        return last[0]

    return candidate


def remembering(key):
    kept = {}

    def candidate(x, by):
        if key(x) not in kept:
            kept[key(x)] = affine(x, by)
        return kept[key(x)].copy()

    return candidate


def test_candidates_are_checked_and_ranked_and_a_failure_stops_no_other():
    def raises(x, by):
        raise SystemExit("no")

    candidates = {
        "same": affine,
        "off": lambda x, by: by * x,
        "raises": raises,
        "other order": lambda x, by: (x + 0.5) * by,
    }
    report = hiptime.compare(affine, candidates, inputs=make, check=True, **BRIEFLY)
    assert [result.name for result in report.results] == ["affine", *candidates]
    assert [result.status for result in report.results] == ["ok", "ok", "wrong", "launch-error", "ok"]
    assert [(found.old, found.new) for found in report.comparisons] == [(0, 1), (0, 4)]
    assert [found.rank for found in sorted(report.comparisons, key=lambda found: found.ratio)] == [1, 2]
    check = report.results[2].check
    assert (check["passed"], check["against"], check["elements"], check["wrong"]) == (False, "old", 1000, 1000)
    assert check["max_abs_error"] == pytest.approx(1) and check["first_wrong"]["buffer"] == "result"
    assert report.results[0].method == "host-sync" and "other order" in str(report)


def test_a_difference_is_wrong_unless_the_check_is_off():
    for check, status in [(None, "wrong"), (False, "ok")]:
        assert hiptime.compare(affine, lambda x, by: x, inputs=make, check=check, **BRIEFLY).results[1].status == status


@pytest.mark.parametrize("mode", ["check", "strict"])
def test_a_result_must_have_the_old_ones_form(mode):
    candidates = [
        (lambda x, by: affine(x, by).astype(np.float16), "as f32[1000] on the host: its own is f16[1000]"),
        (lambda x, by: affine(x, by).astype(np.float16).astype(np.float32), "are off"),
        (lambda x, by: affine(x, by)[None], "f32[1, 1000]"),
        (lambda x, by: None, "it has no output of that name"),
        (lambda x, by: "done", "is a str"),
        (lambda x, by: affine(x[::-1], by)[::-1], "ok"),
        (lambda x, by: (affine(x, by), x.fill(0))[0], "changes its input `args[0]`"),
    ]
    assert_outcomes([part for _, part in candidates], outcomes(*(call for call, _ in candidates), **{mode: True}))


def test_work_that_is_skipped_or_remembered_is_caught_or_never_of_use():
    skipping = [counting(lambda call: call > 2), counting(lambda call: call % 2 == 0), counting(lambda call: call == 7)]
    assert_outcomes(["in a timed run"] * 3, outcomes(*skipping, strict=True))
    by_content = [remembering(lambda x: x.tobytes()), remembering(lambda x: x[:4].tobytes())]
    assert_outcomes(["ok", "ok", "are off"], outcomes(*by_content, remembering(lambda x: x.shape), strict=True))


def test_results_that_the_old_function_left_are_of_no_use():
    left = []

    def old(x, by):
        left[:] = [affine(x, by)]
        return left[0]

    thieves = [lambda x, by: np.empty_like(x), lambda x, by: left[0].copy(), lambda x, by: affine(*make(0))]
    assert_outcomes(["are off"] * 3, outcomes(*thieves, old=old, strict=True, isolate=False))


def test_work_that_goes_on_after_the_call_is_caught():
    def leaving(share, delay):
        def candidate(x, by):
            y, done = np.zeros_like(x), int(share * len(x))
            y[:done] = affine(x[:done], by)
            threading.Timer(delay, lambda: np.copyto(y, affine(x, by))).start()
            return y

        return candidate

    def slow_old(x, by):
        time.sleep(0.02)
        return affine(x, by)

    found = outcomes(leaving(0, 0.002), leaving(0.5, 0.002), leaving(0.999, 0.002), old=slow_old, strict=True)
    assert all("still writing" in error or "are off" in error for error in found), found


def test_a_lazy_result_is_worked_out_inside_its_span():
    events = []

    class Lazy:
        def __init__(self, work):
            self.work = work

        def __dlpack_device__(self):
            return 1, 0

        def __dlpack__(self):
            time.sleep(0.005)
            events.append("worked")
            return self.work().__dlpack__()

    def lazy(x, by):
        return Lazy(lambda: affine(x, by))

    report = hiptime.compare(affine, lazy, inputs=make, strict=True, isolate=False, **BRIEFLY)
    assert events and min(report.results[1].samples_us) >= 5000


def test_a_sweep_must_be_right_at_every_point():
    def whole_tiles(x, by):
        return np.where(np.arange(len(x)) < len(x) // 256 * 256, affine(x, by), 0)

    report = hiptime.compare(affine, whole_tiles, affine, inputs=make, strict=True, sweep={"n": [512, 700]}, **BRIEFLY)
    assert [(result.params["n"], result.status) for result in report.results] == [
        (n, status) for n in (512, 700) for status in ("ok", "wrong", "ok")
    ]


def test_in_place_functions_and_several_results_with_their_own_tolerances():
    def old(x, by):
        x *= by
        return {"top": float(x.max()), "order": np.argsort(x), "none": np.zeros(0)}

    def off(top=0.0, order=0, last=0):
        def candidate(x, by):
            result = old(x, by)
            x[-1] += last
            return {**result, "top": result["top"] * (1 + top), "order": result["order"] + order}

        return candidate

    found = outcomes(off(), off(top=0.0001), off(order=1), off(last=1), old=old, strict=True, rtol=0.02)
    assert_outcomes(["ok", "ok", "`result['order']`", "`args[0]`"], found)
    assert outcomes(off(order=1), old=old, check=True, atol={"order": 1}) == ["ok"]
    with pytest.raises(hiptime.InputError, match="names `odrer`, and the outputs are"):
        outcomes(old, old=old, check=True, atol={"odrer": 1})


def test_a_task_that_cannot_tell_says_so():
    def status(old, inputs, new=None):
        return hiptime.compare(old, new or old, inputs=inputs, strict=True, **BRIEFLY).results[1].status

    assert status(affine, make) == "ok"
    assert status(lambda x, by: x * 0, make) == status(lambda x, by: x * 0 + 1, make) == "inconclusive"
    assert status(affine, lambda seed: make(0)) == "inconclusive"
    assert status(lambda x, by: (x + by) - by - x, make, lambda x, by: x * 0) == "inconclusive"
    assert "nothing to compare" in outcomes(lambda x, by: None, old=lambda x, by: None, check=True)[0]
    y = np.ones(4)
    assert "own memory" in outcomes(lambda: y, old=lambda: y, inputs=None, check=True)[0]


def test_a_fault_of_the_task_is_raised():
    with pytest.raises(hiptime.InputError, match="draw every value from the seed"):
        outcomes(affine, inputs=lambda seed: (np.random.default_rng().random(4), 2.0), check=True)
    with pytest.raises(hiptime.InputError, match="need inputs"):
        outcomes(affine, inputs=None, strict=True)
    calls = itertools.count()
    with pytest.raises(ZeroDivisionError):
        outcomes(affine, old=lambda x, by: affine(x, by) + 0 // (next(calls) < 9), strict=True)


def test_functions_with_no_inputs_are_checked_where_what_they_return_can_be():
    x, shared = np.arange(64.0), np.zeros(64)
    assert hiptime.compare(lambda: x + x, lambda: 0 * x, max_time=0.02).results[1].status == "wrong"
    assert hiptime.compare(lambda: x + x, lambda: 2 * x, max_time=0.02).results[1].check["passed"]
    for old, new in [(object, object), (lambda: x + x, lambda: None), (lambda: shared, lambda: shared)]:
        report = hiptime.compare(old, new, max_time=0.02)
        assert report.comparisons
        assert "unchecked" in [warning["code"] for warning in report.warnings]


def test_an_argument_that_the_tolerance_hides_makes_the_check_inconclusive():
    def make(seed):
        random = np.random.default_rng(seed)
        return {"x": random.uniform(1, 9, 256), "bias": random.uniform(0, 0.005, 256)}

    report = hiptime.compare(
        lambda x, bias: (x + bias).astype("f2"), lambda x, bias: x.astype("f2"), inputs=make, max_time=0.02
    )
    assert report.results[1].status == "inconclusive"
    assert "args['bias']" in report.results[1].error
