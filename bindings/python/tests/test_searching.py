import threading
from pathlib import Path

import numpy as np
import pytest
from support import QUICK, SCALE, X, scaling, write_space

import hiptime

SPACE = {"BLOCK": [8, 16, 32, 64, 128, 256], "FLAW": [False, True]}


def build(params):
    return scaling(params["BLOCK"], params["FLAW"])


def test_build_runs_on_this_thread_for_the_trials_alone_and_its_errors_are_results():
    calls = []

    def noting(params):
        calls.append((params, threading.get_ident()))
        return build(params) if len(calls) != 2 else 1 / 0

    report = hiptime.tune(
        space=SPACE, build=noting, restrict=["BLOCK >= 16"], trials=5, expect={"arg0": 2 * X}, **QUICK
    )
    assert calls == [(result.params, threading.get_ident()) for result in report.results]
    assert (len(calls), report.tuning["candidates"], report.tuning["strategy"]) == (5, 10, "model")
    assert (report.results[1].status, report.results[1].error) == (
        "compile-error",
        "ZeroDivisionError: division by zero",
    )
    assert report.best.params["FLAW"] is False


def test_build_gets_the_callers_own_values():
    space, seen = {"TILE": [(1, 2), (2, 1)], "TYPE": [np.float32], "SHARE": np.array([0.5])}, []
    report = hiptime.tune(space, lambda params: seen.append(params) or scaling(), **QUICK)
    assert seen == [{"TILE": tile, "TYPE": np.float32, "SHARE": 0.5} for tile in space["TILE"]]
    assert (report.results[1].same_as, report.tuning["compiles"]) == (report.results[0].name, 1)


@pytest.mark.parametrize("calls", [0, 3])
def test_ctrl_c_in_build_ends_the_run(calls):
    left = iter(range(calls))

    def interrupted(params):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return build(params)

    with pytest.raises(KeyboardInterrupt):
        hiptime.tune(SPACE, interrupted, **QUICK)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"space": {"A": "abc"}}, "give a list"),
        ({"space": {"A": [1, 1]}}, "only once"),
        ({"restrict": ["BLOK > 1"]}, "BLOCK"),
        ({"restrict": [lambda params: True]}, "is text"),
        ({"store": "s.db"}, "`source`"),
        ({"build": None}, "its build"),
    ],
)
def test_bad_input_is_refused_before_any_build(arguments, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        hiptime.tune(**{"space": SPACE, "build": pytest.fail, **arguments})


def test_the_search_on_its_own():
    search = hiptime.Search({"A": range(1, 41), "B": [0.5, 1.5], "C": ["x", "y"]}, restrict="A % 2 == 0", seed=1)
    for _ in range(25):
        params = search.ask()
        search.tell(params, float("inf") if params["C"] == "x" else abs(params["A"] - 30) + params["B"])
    assert search.best == ({"A": 30, "B": 0.5, "C": "y"}, 0.5)


def test_a_spaces_winners_are_stored_under_its_source():
    space, described = {"BLOCK": [32, 64], "FLAW": [False]}, {"restrict": ["BLOCK <= n"], "source": [SCALE, build]}
    report = hiptime.tune(
        space=space, build=build, params={"n": 1}, sweep={"n": [32]}, store="s.db", **described, **QUICK
    )
    assert [winner.params for winner in report.winners] == [{"n": 32, "BLOCK": 32, "FLAW": False}]
    winners = hiptime.Store("s.db").winners(space, {"n": 1}, **described)
    near = winners.lookup(n=np.int64(40))
    assert (near.params, near.exact, near.point["n"]) == ({"BLOCK": 32, "FLAW": False}, False, 32)
    assert (winners.lookup(n=32).exact, winners.lookup(n=31)) == (True, None)
    described["source"] = SCALE + " "
    assert hiptime.Store("s.db").winners(space, {"n": 1}, **described).lookup(n=32) is None


def test_a_files_winners_are_looked_up_and_merged():
    best = hiptime.tune(write_space(), store="a.db", majority=True, **QUICK).best
    store = hiptime.Store(Path("b.db"))
    assert store.merge("a.db") == len(store.entries()) == 1
    assert store.winners("space.toml").lookup().params == best.params
    assert store.winners("space.toml", arch="gfx942").lookup() is None
