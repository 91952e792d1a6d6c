"""Races the launches that a compiler has to choose among."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .. import _native
from .._errors import OutOfMemoryError, TimingWarning
from .._options import TuneOptions, native_options, race_options
from .._params import Value
from .._results import Report, report_from
from .._triton_kernels import reason_of

# Under a fifth of what Triton's timer spends on a config, and under what Inductor's spends at most.
_SECONDS_FOR_EACH = 0.015
# A compiler may divide by a time.
_LEAST_MS = 1e-6


class Launches:
    """The library calls these methods. A compiler that compiles late, or has hooks, overrides them."""

    def __init__(self, calls: Sequence[Callable[[], object]]) -> None:
        self.calls = list(calls)
        self.first_error: Exception | None = None

    def compile(self, indices: list[int]) -> None:
        pass

    def launch(self, index: int) -> str | None:
        """Gives the reason if it fails."""
        try:
            self.first_call(index)
        except Exception as error:
            self.first_error = self.first_error or error
            return reason_of(error)
        return None

    def first_call(self, index: int) -> None:
        self.calls[index]()

    def clean_up(self) -> None:
        pass


def _lacks_memory(report: Report) -> bool:
    return any(result.status == "out-of-memory" for result in report.results)


@dataclass
class Race:
    ctx: _native.Context
    launches: Launches
    # They tell the candidates apart in any process.
    names: list[str]
    params: list[dict[str, Value]] | None = None
    tensors: dict[str, _native.Tensor | str] | None = None
    most_calls: float = math.inf
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.names = [name + f" #{index}" * (self.names.index(name) < index) for index, name in enumerate(self.names)]

    def run(self) -> Report:
        """On a GPU each launch finds a cold cache, as it would among a model's other kernels."""
        options = {"cold": self.ctx.device != "cpu", "max_time": _SECONDS_FOR_EACH, **self.options}
        report = self._run_with(options)
        if options["cold"] and report.best is None and _lacks_memory(report):
            message = "the GPU has no room for flushing its cache, so these candidates were timed on a warm one"
            warnings.warn(message, TimingWarning, stacklevel=2)
            report = self._run_with({**options, "cold": False})
        if report.best is None and self.launches.first_error:
            raise self.launches.first_error
        if report.best is None and _lacks_memory(report):
            raise OutOfMemoryError(f"no candidate could be timed: {report.results[0].error}")
        return report

    def _run_with(self, given: Mapping[str, Any]) -> Report:
        options = dict(given)
        labels = [*zip(self.names, self.params or [{}] * len(self.names), strict=True)]
        budget = options.pop("budget", None)
        allowance = (_SECONDS_FOR_EACH if budget is None else budget / len(labels), self.most_calls)
        settings = race_options([], None, None, options), native_options(options, TuneOptions)
        return report_from(_native.choose(self.ctx, self.launches, labels, self.tensors, allowance, *settings))

    def times_ms(self, report: Report) -> list[float]:
        """The winner's is the least, and one that failed or was not tried has infinity."""
        if report.best is None or report.best.time_ms is None:
            return [math.inf] * len(self.names)
        best_ms = max(report.best.time_ms, _LEAST_MS)
        behind = math.nextafter(best_ms, math.inf)
        times = {result.name: max(result.time_ms, behind) for result in report.results if result.time_ms is not None}
        return [best_ms if name == report.best.name else times.get(name, math.inf) for name in self.names]
