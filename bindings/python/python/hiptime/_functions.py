"""Comparing functions in this process."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import _native
from ._modules import SharedParameters, is_module
from ._options import CompareOptions, native_options, sweep_texts, tolerances
from ._results import Report, report_from
from ._task import Inputs, Task


@dataclass
class Comparing:
    """A comparison of functions, but for the functions."""

    names: list[str]
    inputs: Inputs | None
    check: bool | None
    strict: bool
    axes: dict[str, list[Any]]
    options: Mapping[str, Any]

    def __post_init__(self) -> None:
        self._points = [dict(zip(self.axes, each, strict=True)) for each in itertools.product(*self.axes.values())]

    def shares_parameters(self, functions: Iterable[object]) -> bool:
        """A plain function may hold a module's weights in any form, so those can change only among modules."""
        return self.strict and all(map(is_module, functions))

    def task_at(self, index: int) -> Task:
        return Task(self.inputs, self._points[index], self.options)

    def settings(self) -> tuple[_native.CompareOptions, _native.Options]:
        rules = _native.CompareOptions(self.check, self.strict, tolerances(self.options), None, sweep_texts(self.axes))
        return rules, native_options(self.options, CompareOptions)


class Functions:
    """Loads a new function only when its turn comes, so that the old one has run before any of its code does."""

    def __init__(self, load: Callable[[int], Any], shares_parameters: bool, seed: int) -> None:
        self._load = load
        self._loaded = {0: load(0)}
        self._parameters = SharedParameters(self._loaded[0], seed) if shares_parameters else None

    def __getitem__(self, index: int) -> Any:
        if index not in self._loaded:
            function = self._loaded[index] = self._load(index)
            if self._parameters:
                self._parameters.give_to(function)
        return self._loaded[index]

    def restore(self) -> None:
        if self._parameters:
            self._parameters.restore()


def compare_here(comparing: Comparing, given: Sequence[Callable[..., object]]) -> Report:
    settings = comparing.settings()
    seed = _native.Grading(comparing.names, *settings, None).seed
    functions = Functions(given.__getitem__, comparing.shares_parameters(given), seed)
    try:
        return report_from(_native.compare_functions(comparing.names, functions, comparing.task_at, *settings))
    finally:
        functions.restore()
