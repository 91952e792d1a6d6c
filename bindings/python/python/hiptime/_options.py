"""The keyword arguments that the timing functions share."""

import json
import math
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, TypeAlias, TypedDict

from . import _native
from ._errors import InputError, UnavailableError
from ._params import plain_params, text_of

PathLike: TypeAlias = str | os.PathLike[str]

# More than a sweep may have, so that an endless one is refused.
_TOO_MANY_VALUES = 10_001


class Options(TypedDict, total=False):
    """How to measure. Durations are in seconds; docs/reference/python.md has the defaults."""

    device: str | None
    stream: Any
    method: str
    n: int | None
    precision: float
    max_time: float
    cold: bool
    seed: int
    timeout: float
    compile_timeout: float
    dump: PathLike | None
    explain: bool
    accesses: bool
    arch: str | None
    clock: str
    sustain: float | None


class ToleranceOptions(TypedDict, total=False):
    """A number is for all outputs, and a mapping for those that it names. Its key None is for the rest."""

    rtol: float | Mapping[Any, float] | None
    atol: float | Mapping[Any, float] | None


class RaceOptions(TypedDict, total=False):
    """What only a race takes."""

    strict: bool
    jobs: int | None
    devices: Sequence[str] | None
    journal: PathLike | None
    budget: float | None
    sample: int | None
    trials: int | None
    objective: str | None
    check: bool
    majority: bool
    compile_only: bool
    strategy: str | None
    store: PathLike | None
    sweep: Mapping[str, Iterable[float | str]] | None
    first: Sequence[Mapping[str, Any]] | None
    export_migraphx: PathLike | None
    migraphx_format: str | None


class CompareOptions(Options, ToleranceOptions, total=False):
    """How to compare."""

    jobs: int | None


class TuneOptions(Options, ToleranceOptions, RaceOptions, total=False):
    """How to tune."""


def worker_command() -> list[str]:
    """What starts a worker process. An empty list leaves it to HIPTIME_WORKER."""
    return [] if os.environ.get("HIPTIME_WORKER") or not sys.executable else [sys.executable, "-m", "hiptime"]


def check_names(given: Mapping[str, object], kind: type = Options) -> None:
    known = kind.__annotations__
    for name in given:
        if name not in known:
            raise TypeError(f"unknown option {name!r}; the options are {', '.join(known)}")


def _check_no_profiler() -> None:
    """PyTorch always has a profiler's library loaded, so only it can tell whether that is at work."""
    is_enabled = getattr(getattr(sys.modules.get("torch"), "autograd", None), "_profiler_enabled", None)
    if is_enabled and is_enabled():
        raise UnavailableError("the dispatch clock cannot be used: PyTorch's profiler is running; measure outside it")


def _plain(value: Any) -> Any:
    """A value that JSON can hold. One that is of no use becomes its text, which the library refuses by name."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple):
        return [*map(_plain, value)]
    # NumPy's scalars.
    value = value.item() if hasattr(value, "item") and getattr(value, "ndim", None) == 0 else value
    is_plain = isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))
    return value if is_plain else repr(value)


def _as_json(given: Mapping[str, Any], names: Iterable[str]) -> str:
    return json.dumps({name: _plain(given[name]) for name in names if given.get(name) is not None})


def native_options(given: Mapping[str, Any], kind: type = Options) -> _native.Options:
    check_names(given, kind)
    if str(given.get("clock")).strip().lower() == "dispatch":
        _check_no_profiler()
    sampling = Options.__annotations__.keys() - {"device", "stream"}
    if given.get("compile_only"):
        sampling.remove("arch")
    return _native.Options(worker_command(), _as_json(given, sampling))


def _by_output(amount: float | Mapping[Any, float] | None) -> list[tuple[str | None, float]]:
    if isinstance(amount, Mapping):
        return [(None if key is None else str(key), value) for key, value in amount.items()]
    return [] if amount is None else [(None, amount)]


def tolerances(given: Mapping[str, Any]) -> _native.Tolerances:
    return _native.Tolerances(_by_output(given.get("rtol")), _by_output(given.get("atol")))


def sweep_axes(sweep: Mapping[str, Iterable[Any]] | None) -> dict[str, list[Any]]:
    if any(isinstance(values, str) for values in (sweep or {}).values()):
        raise InputError("a sweep takes a list of values for each name, like {'n': [256, 1000]}")
    return {name: list(islice(values, _TOO_MANY_VALUES)) for name, values in (sweep or {}).items()}


def sweep_texts(axes: Mapping[str, list[Any]]) -> list[tuple[str, list[str]]]:
    return [(name, [*map(text_of, values)]) for name, values in axes.items()]


def race_options(
    expect: Sequence[tuple[str, _native.Argument]],
    reference: _native.Program | Callable[[_native.Program], _native.Program] | None,
    only: Sequence[int] | None,
    given: Mapping[str, Any],
) -> _native.TuneOptions:
    arch = given.get("arch") if given.get("compile_only") else None
    if given.get("compile_only") and arch is None:
        raise InputError("compile_only needs an arch, like arch='gfx942'")
    respelt = {**given, "compile_only": arch, "no_check": not given.get("check", True)}
    names = RaceOptions.__annotations__.keys() - {"check", "sweep", "first"} | {"no_check"}
    sweep = sweep_texts(sweep_axes(given.get("sweep")))
    first = [*map(plain_params, given.get("first") or ())]
    return _native.TuneOptions(expect, reference, only, tolerances(given), sweep, first, _as_json(respelt, names))
