"""Measuring, comparing and sweeping."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from . import _native
from ._devices import on_stream, open_device
from ._errors import InputError, TimingWarning
from ._options import Options, PathLike, check_names, native_options
from ._programs import Launch, Params, Program, Run, as_program
from ._results import Measurement, Report, measurement_from, report_from

if TYPE_CHECKING:
    from typing_extensions import Unpack

Function: TypeAlias = Callable[[], object]


class KernelOptions(Options, Launch, total=False):
    """How a kernel is compiled, launched and measured."""


def is_deferred(function: Function) -> bool:
    import inspect

    tests = inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction
    return any(test(function) for test in tests)


def warn_of(measured: Measurement) -> None:
    """Gives the caller's caller the warnings that a bare number cannot carry."""
    for warning in measured.warnings:
        # With no figures in its text, Python shows one only once in an autotuner's thousand calls.
        advice = warning["message"].rpartition("; ")[2]
        text = f"{warning['code']}: this figure is doubtful, and hiptime.measure() tells more; {advice}"
        warnings.warn(text, TimingWarning, stacklevel=3)


def name_of(function: Function) -> str:
    if not callable(function):
        raise TypeError(f"a {type(function).__name__} cannot be called; pass the function, and not its result")
    if is_deferred(function):
        raise TypeError("calling a coroutine or generator function does none of its work; pass one that runs it")
    return str(getattr(function, "__name__", type(function).__name__))


def callers_stream(options: Mapping[str, Any]) -> _native.Context:
    if options.get("dump") is not None:
        raise InputError("a function has no buffers to dump; leave dump out")
    return on_stream(open_device(options.get("device")), options.get("stream"))


def time_loop(fn: Function, n: int = 100, *, device: str | None = None, stream: Any = None) -> Measurement:
    """Makes one warm-up call, then times `n` calls between a pair of events, and divides by `n`."""
    return measurement_from(_native.time_loop(on_stream(open_device(device), stream), name_of(fn), fn, n))


def measure(work: Function | Program | PathLike, **options: Unpack[Options]) -> Measurement:
    """Times a function that queues work on the stream, a program or a program file, and says how sure that is."""
    settings = native_options(options)
    if callable(work):
        return measurement_from(_native.measure_call(callers_stream(options), name_of(work), work, settings))
    run = Run([as_program(work)], options)
    return measurement_from(_native.measure(run.ctx, run.programs()[0], settings, run.binder.tensors))


def time_op(op: str, *inputs: Any, axis: int | None = None, **options: Unpack[Options]) -> Measurement:
    """Times a built-in op, or a pointwise expression over a, b, c..."""
    return measure(Program.op(op, *inputs, axis=axis), **options)


def time_kernel(code: PathLike | bytes, *args: Any, **options: Unpack[KernelOptions]) -> Measurement:
    """Times one kernel, from a path, from source text or from a code object's bytes."""
    check_names(options, KernelOptions)
    launch = {name: value for name, value in options.items() if name in Launch.__annotations__}
    rest = {name: value for name, value in options.items() if name not in launch}
    return measure(Program.kernel(code, *args, **cast(Launch, launch)), **cast(Options, rest))


def time_program(program: Program | PathLike, params: Params | None = None, **options: Unpack[Options]) -> Measurement:
    """Times a whole program, and each of its steps. `params` overrides those of a file."""
    if not params:
        return measure(as_program(program), **options)
    if isinstance(program, Program):
        raise InputError("params apply to a file; give them to Program.load or Program.parse")
    return measure(Program.load(program, params), **options)


def _loaded(side: Function | Program | Report | PathLike) -> Function | Program | Report:
    if isinstance(side, Report) or callable(side):
        return side
    if isinstance(side, str | os.PathLike) and os.fspath(side).endswith(".json"):
        return Report.load(side)
    return as_program(side)


def compare(
    old: Function | Program | Report | PathLike, new: Function | Program | Report | PathLike, **options: Unpack[Options]
) -> Report:
    """Times two functions or two programs interleaved, or compares two reports. A ratio is new over old."""
    settings, before, after = native_options(options), _loaded(old), _loaded(new)
    if isinstance(before, Report) and isinstance(after, Report):
        return report_from(_native.compare_reports(before.to_json(), after.to_json(), options.get("precision")))
    if isinstance(before, Program) and isinstance(after, Program):
        run = Run([before, after], options)
        first, second = run.programs()
        return report_from(_native.compare(run.ctx, first, second, settings, run.binder.tensors))
    if callable(before) and callable(after):
        named = (name_of(before), before), (name_of(after), after)
        return report_from(_native.compare_calls(callers_stream(options), *named, settings))
    raise InputError("compare two of a kind: two functions, two programs or two reports")


def fuzz(
    *ops: str,
    axis: int | None = None,
    dtypes: Sequence[str] | None = None,
    cases: int | None = None,
    max_elements: int | None = None,
    **options: Unpack[Options],
) -> Report:
    """Times ops on seeded random layouts, each in two types. Case i has `comparisons[i]`, and results 2i and 2i+1."""
    settings = native_options(options)
    if options.get("dump") is not None:
        raise InputError("fuzz saves no buffers; leave dump out")
    return report_from(_native.fuzz(Run([], options).ctx, ops, axis, dtypes, cases, max_elements, settings))
