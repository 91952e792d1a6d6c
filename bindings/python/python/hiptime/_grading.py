"""Checks and times functions, for the library to rank."""

import itertools
import json
import random
import statistics
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from time import perf_counter_ns
from typing import Any

from . import _native, _outputs
from ._errors import InputError, WrongOutputError
from ._options import CompareOptions, native_options
from ._outputs import View
from ._params import as_text
from ._results import Report
from ._task import Arguments, Inputs, Task
from ._timing import callers_stream

__all__ = ["Inputs", "grade"]

Named = tuple[str, Callable[..., object]]


class _OldFailed(BaseException):
    """Carries an exception of the old function or of `inputs` past the handling of a candidate's."""


class _Grader:
    """The functions at one point. The old one is number 0."""

    def __init__(
        self, functions: Sequence[Named], task: Task, mode: tuple[bool, bool], point: Mapping[str, Any]
    ) -> None:
        self._functions, self._task, (self._is_checked, self._is_strict) = functions, task, mode
        self._params = {name: int(text) if text.isdigit() else text for name, text in as_text(point)}
        self._by_host = self._is_strict or task.is_on_host
        # Not the module's generator, which a candidate or `inputs` may seed.
        self._seeds = random.SystemRandom()
        self._bound: dict[int, Callable[[], object]] = {}
        self._difference: str | None = None
        self._changes_inputs = self._draws_each_call = False

    def _trusted(self, call: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return call(*arguments)
        except Exception as raised:
            raise _OldFailed from raised

    def enter(self, new: int) -> list[int]:
        """Gives those of the two that change their arguments, and so may be quicker on their own results."""
        self._task.comparer.take_check()
        self._difference, self._bound = None, {}
        self._changes_inputs = self._draws_each_call = False
        self._by_host = self._is_strict or self._task.is_on_host
        if new:
            self._check(new)
        for candidate in [] if self._is_strict else dict.fromkeys([0, new]):
            arguments = self._trusted(self._task.draw, self._task.seed)
            self._bound[candidate] = partial(self._functions[candidate][1], *arguments.positional, **arguments.by_name)
        return list(self._bound) if self._task.in_place else [new] * self._changes_inputs

    def _time_call(self, candidate: int, arguments: Arguments) -> float:
        began = perf_counter_ns()
        arguments.give_to(self._functions[candidate][1])
        self._task.wait()
        return (perf_counter_ns() - began) / 1e3

    def _fresh_arguments(self) -> Arguments:
        arguments: Arguments = self._trusted(self._task.draw, self._task.seed)
        return arguments

    def time_fresh_and_again(self, candidate: int) -> list[float]:
        """Each follows another call, so that the code is as warm for both."""
        used, fresh = self._fresh_arguments(), self._fresh_arguments()
        self._time_call(candidate, used)
        return [self._time_call(candidate, fresh), self._time_call(candidate, used)]

    def draw_for_each_call(self) -> None:
        self._draws_each_call = self._by_host = True

    def calls_for_events(self) -> list[Callable[[], object]]:
        """Those that the library is to time with events, if it is to."""
        return [] if self._by_host else list(self._bound.values())

    def _check(self, new: int) -> None:
        """One run on the inputs of the report's seed."""
        task = self._task
        if not task.expected:
            if self._is_checked:
                raise WrongOutputError(
                    "there is nothing to compare: the old function returns nothing and changes no argument"
                )
            return
        if self._is_strict:
            return
        arguments = self._trusted(task.draw, task.seed)
        result = arguments.give_to(self._functions[new][1])
        task.wait()
        try:
            actual = task.outputs(_outputs.of_result(result, arguments.views), arguments)
            self._verify(actual, arguments, task.seed)
        except (InputError, WrongOutputError) as flaw:
            if self._is_checked:
                raise WrongOutputError(str(flaw)) from None
            self._difference = self._difference or str(flaw)

    def _verify(self, actual: Mapping[str, View], arguments: Arguments, seed: int) -> float:
        """Runs the old function only now, so that its results cannot be found in memory. Gives the time of that."""
        task = self._task
        own = self._trusted(task.draw, seed)
        changed, began = task.changed_input(arguments, own), perf_counter_ns()
        self._changes_inputs = changed is not None and not self._is_strict
        expected = self._trusted(task.run, task.old, own)
        spent_us = (perf_counter_ns() - began) / 1e3
        flaw = _outputs.compare(task.comparer, actual, expected)[0]
        inputs = {view.address for view in own.views.values()}
        for name, view in expected.items():
            if flaw is None and view.tensor and actual[name].address == view.address and view.address not in inputs:
                flaw = f"its `{name}` is the old function's own memory, so there is nothing to compare"
        if flaw or changed:
            raise WrongOutputError(flaw or f"it changes its input `{changed}`, which the old function leaves as it is")
        return spent_us

    def _timed(
        self, function: Callable[..., object], arguments: Arguments
    ) -> tuple[float, dict[str, View], dict[str, int]]:
        """The span ends when the outputs can be read, and some of them have been."""
        task, began = self._task, perf_counter_ns()
        result = arguments.give_to(function)
        try:
            outputs = task.outputs(_outputs.of_result(result, arguments.views), arguments)
        except InputError as flaw:
            raise WrongOutputError(str(flaw)) from None
        task.wait()
        seen = _outputs.samples(outputs)
        return (perf_counter_ns() - began) / 1e3, outputs, seen

    def _strict_run(self, candidate: int) -> tuple[float, float]:
        # The most that every common generator takes.
        seed = self._seeds.getrandbits(31)
        arguments = self._trusted(self._task.draw, seed)
        time_us, outputs, seen = self._timed(self._functions[candidate][1], arguments)
        if candidate == 0:
            return time_us, 0.0
        try:
            checking_us, flaw = self._verify(outputs, arguments, seed), None
        except WrongOutputError as wrong:
            checking_us, flaw = 0.0, f"in a timed run on inputs({seed}), {wrong}"
        for name, now in _outputs.samples(outputs).items():
            if now != seen[name]:
                flaw = f"it was still writing `{name}` after it had returned"
        if flaw:
            raise WrongOutputError(flaw)
        return time_us, checking_us

    def sample(self, candidate: int, count: int, batch: int) -> tuple[list[float], float, int | None]:
        """The times, the old function's time for checking them, and the largest batch."""
        if self._is_strict:
            runs = [[self._strict_run(candidate) for _ in range(batch)] for _ in range(count)]
            times = [sum(time_us for time_us, _ in sample) / batch for sample in runs]
            return times, sum(checking_us for sample in runs for _, checking_us in sample), 1
        if self._draws_each_call:
            calls = [[self._time_call(candidate, self._fresh_arguments()) for _ in range(batch)] for _ in range(count)]
            return [statistics.fmean(sample) for sample in calls], 0.0, 1
        call, times = self._bound[candidate], []
        for _ in range(count):
            began = perf_counter_ns()
            for _ in range(batch):
                call()
            times.append((perf_counter_ns() - began) / 1e3 / batch)
        return times, 0.0, None

    def clock_cost_us(self) -> float:
        """What a span takes with no work in it."""
        if not self._is_strict:
            return statistics.median(-(perf_counter_ns() - perf_counter_ns()) / 1e3 for _ in range(9))
        times = []
        for _ in range(3):
            arguments = self._trusted(self._task.draw, self._task.seed)
            result = self._trusted(arguments.give_to, self._task.old)
            self._task.wait()
            times.append(self._timed(partial(_give_back, result), arguments)[0])
        return statistics.median(times)

    def _result(self, candidate: int, fields: dict[str, Any]) -> str:
        fields.update(name=self._functions[candidate][0], params=self._params)
        if self._by_host:
            fields["method"] = "host-sync"
        if candidate and fields["status"] in ("ok", "wrong") and (self._task.expected or self._is_checked):
            passed = fields["status"] == "ok" and self._difference is None
            check = json.loads(self._task.comparer.take_check() or "{}")
            fields["check"] = {**check, "against": "old", "passed": passed}
        return json.dumps(fields)

    def finish(self, candidate: int, measured: str) -> str:
        fields = json.loads(measured)
        if candidate:
            # A function that keeps state may be right only at first, and fast because of it.
            self._check(candidate)
        if candidate and self._difference:
            message = f"{self._difference}; the ratio may compare different work, and check=True refuses that"
            fields["warnings"].append({"code": "outputs-differ", "message": message})
        return self._result(candidate, fields)

    def failure(self, candidate: int, raised: BaseException) -> str:
        if isinstance(raised, _OldFailed) and raised.__cause__:
            raise raised.__cause__ from None
        if candidate == 0 or isinstance(raised, KeyboardInterrupt):
            raise raised
        if isinstance(raised, WrongOutputError):
            return self._result(candidate, {"status": "wrong", "error": str(raised)})
        return self._result(
            candidate, {"status": "launch-error", "error": f"it raised {type(raised).__name__}: {raised}"}
        )


def _give_back(result: object, /, *_: object, **__: object) -> object:
    return result


def grade(
    functions: Sequence[Named],
    inputs: Inputs | None,
    mode: tuple[bool, bool],
    axes: Mapping[str, Sequence[Any]],
    rules: _native.CompareOptions,
    options: Mapping[str, Any],
) -> Report:
    """`mode` says whether outputs must match, and whether in every timed run."""
    (is_checked, is_strict), settings = mode, native_options(options, CompareOptions)
    if inputs is None and (is_strict or axes):
        raise InputError("strict and sweep need inputs, a function that gives the arguments for a seed")
    if inputs is not None and not callable(inputs):
        raise TypeError(f"inputs is a {type(inputs).__name__}; give a function that makes the arguments from a seed")
    seed = _native.secret_seed() % 2**31 if is_strict else options.get("seed", 0)
    points = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    warnings: dict[str, str] = {}

    def task_at(place: int) -> Task:
        task = Task(functions[0][1], inputs and partial(inputs, **points[place]), seed, options)
        if is_checked:
            task.examine(is_strict)
        if options.get("cold") and (is_strict or task.is_on_host):
            raise InputError("cold applies to functions that are timed with a GPU's events; leave it out")
        warnings.update(task.warnings)
        return task

    first = [task_at(0)]
    device = "cpu" if first[0].is_on_host else first[0].gpu or options.get("device")
    ctx = callers_stream({**options, "device": device})

    def grader_at(place: int) -> _Grader:
        return _Grader(functions, first.pop() if first else task_at(place), mode, points[place])

    report = json.loads(_native.grade(ctx, grader_at, len(functions) - 1, rules, settings))
    report["warnings"] += [{"code": code, "message": message} for code, message in warnings.items()]
    return Report({**report, "seed": seed})
