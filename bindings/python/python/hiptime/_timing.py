"""Measuring and fuzzing."""

from __future__ import annotations

import json
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from . import _native
from ._devices import on_stream, open_device
from ._errors import InputError, TimingWarning
from ._options import Options, PathLike, ToleranceOptions, check_names, native_options, tolerances
from ._programs import Launch, Params, Program, Reference, Run, as_program
from ._results import Measurement, Report, measurement_from, report_from

if TYPE_CHECKING:
    from typing_extensions import Unpack

Function: TypeAlias = Callable[[], object]


class MeasureOptions(Options, ToleranceOptions, total=False):
    """How to measure, and what a program's outputs are held against: values by buffer, or a reference.

    A reference is another program, a kernel, an op, or a function that gives the outputs for the inputs. `flops` and
    `bytes` are the work of one run. `dtype` is the type that a function computes in.
    """

    expect: Mapping[str, Any] | None
    reference: Reference | None
    flops: float | None
    bytes: float | None
    dtype: Any


class KernelOptions(MeasureOptions, Launch, total=False):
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


def refuse_timeout(options: Mapping[str, Any]) -> None:
    if options.get("timeout") is not None:
        raise InputError("this function runs in this process, where no timeout can end it; leave timeout out")


def work_of(options: Mapping[str, Any]) -> tuple[float | None, float | None]:
    for name in ("flops", "bytes"):
        if not 0 <= (options.get(name) or 0) < math.inf:
            raise InputError(f"{name} is {options[name]}; give a number that is not negative")
    return options.get("flops"), options.get("bytes")


def described(program: Program, options: Mapping[str, Any]) -> Program:
    """With what the options say of its outputs and its work."""
    if options.get("dtype") is not None:
        raise InputError("dtype is for a function; a program's buffers have their own")
    program = program._checked(
        options.get("expect"), options.get("reference"), tolerances(options), options.get("seed") or 0
    )
    return program if work_of(options) == (None, None) else program.with_work(*work_of(options))


def peaks(device: str | None = None) -> dict[str, Any]:
    """The device's measured bandwidths, arithmetic rates and cost of a launch. They are kept in the cache folder."""
    return dict(json.loads(_native.peaks(open_device(device), native_options({}))))


def time_loop(fn: Function, n: int = 100, *, device: str | None = None, stream: Any = None) -> Measurement:
    """Makes one warm-up call, then times `n` calls between a pair of events, and divides by `n`."""
    return measurement_from(_native.time_loop(on_stream(open_device(device), stream), name_of(fn), fn, n))


def measure(work: Function | Program | PathLike, **options: Unpack[MeasureOptions]) -> Measurement:
    """Times a function that queues work on the stream, a program or a program file, and says how sure that is.

    A program whose outputs are not those of `expect` or `reference` raises WrongOutputError.
    """
    settings = native_options(options, MeasureOptions)
    if callable(work):
        if any(options.get(name) is not None for name in ("expect", "reference", "rtol", "atol")):
            raise InputError("measure does not see a function's outputs; use compare(old, new, inputs=..., check=True)")
        refuse_timeout(options)
        dtype = options.get("dtype")
        amounts = (*work_of(options), None if dtype is None else str(dtype).removeprefix("torch."))
        return measurement_from(_native.measure_call(callers_stream(options), name_of(work), work, settings, amounts))
    program = described(as_program(work), options)
    run = Run([program], options)
    return measurement_from(_native.measure(run.ctx, run.programs()[0], settings, run.binder.tensors))


def time_op(op: str, *inputs: Any, axis: int | None = None, **options: Unpack[MeasureOptions]) -> Measurement:
    """Times a built-in op, or a pointwise expression over a, b, c..."""
    return measure(Program.op(op, *inputs, axis=axis), **options)


def time_kernel(code: PathLike | bytes, *args: Any, **options: Unpack[KernelOptions]) -> Measurement:
    """Times one kernel, from a path, from source text or from a code object's bytes."""
    check_names(options, KernelOptions)
    launch = {name: value for name, value in options.items() if name in Launch.__annotations__}
    rest = {name: value for name, value in options.items() if name not in launch}
    return measure(Program.kernel(code, *args, **cast(Launch, launch)), **cast(MeasureOptions, rest))


def time_program(
    program: Program | PathLike, params: Params | None = None, **options: Unpack[MeasureOptions]
) -> Measurement:
    """Times a whole program, and each of its steps. `params` overrides those of a file."""
    if not params:
        return measure(as_program(program), **options)
    if isinstance(program, Program):
        raise InputError("params apply to a file; give them to Program.load or Program.parse")
    return measure(Program.load(program, params), **options)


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
    ctx = Run([], options).ctx
    return report_from(_native.fuzz(ctx, ops, axis, dtypes, cases, max_elements, settings, "max_time" in options))
