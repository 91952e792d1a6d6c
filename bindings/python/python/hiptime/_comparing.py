"""New programs, functions or reports against an old one."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native
from ._errors import InputError
from ._functions import Comparing, compare_here
from ._options import CompareOptions, PathLike, native_options, sweep_axes, sweep_texts, tolerances
from ._programs import Program, Run, as_program, is_in_memory, op_in, whole_path
from ._references import inputs_of
from ._results import Report, report_from
from ._task import Inputs
from ._timing import callers_stream, name_of, refuse_timeout

if TYPE_CHECKING:
    from typing_extensions import Unpack

Side: TypeAlias = Callable[..., object] | Program | Report | PathLike | bytes


def _is_path(side: object) -> bool:
    return isinstance(side, str | os.PathLike) and not is_in_memory(side)


def _loaded(side: Any) -> Any:
    return Report.load(side) if _is_path(side) and os.fspath(side).endswith(".json") else side


def _named(new: Any, more: Iterable[Side]) -> list[tuple[str | None, Any]]:
    """Each new one, with the name that the caller gave it."""
    if isinstance(new, Mapping):
        first = [(str(name), side) for name, side in new.items()]
        return [(name, _loaded(side)) for name, side in [*first, *((None, side) for side in more)]]
    return [(None, _loaded(side)) for side in [*(new if isinstance(new, list | tuple) else [new]), *more]]


def _function_names(named: list[tuple[str | None, Any]]) -> list[str]:
    names = [name_of(function) if name is None else name for name, function in named]
    return [
        f"{name} #{index}" if names.count(name) > 1 and len(names) > 2 else name for index, name in enumerate(names)
    ]


def compare(
    old: Side,
    new: Side | list[Side] | Mapping[str, Side],
    *more: Side,
    inputs: Inputs | None = None,
    check: bool | None = None,
    strict: bool = False,
    isolate: bool | None = None,
    sweep: Mapping[str, Iterable[Any]] | None = None,
    **options: Unpack[CompareOptions],
) -> Report:
    """Times each new one in turns with the old one, and ranks them; or compares two reports. A ratio is new over old.

    They are programs, for which a new one may also be code to take the place of the old one's kernel; or functions, for
    which `inputs(seed)` gives the arguments, and what they return is compared. A new one whose outputs differ has the
    status "wrong". `check=False` turns that off, and with `check=True` it is also wrong if there is nothing to compare.
    With `strict`, every timed run is checked, on inputs that it has never seen. `sweep` gives values for a program
    file's params, or for keyword arguments of `inputs`.

    With `strict` or a `timeout`, each new function runs in a worker process of its own, unless `isolate` is False. A
    function may also stand beside one program: it is given that program's inputs, and returns its outputs.
    """
    settings, old, named = native_options(options, CompareOptions), _loaded(old), _named(new, more)
    sides = [old, *(side for _, side in named)]
    if not named:
        raise InputError("there is nothing new to compare")
    axes = sweep_axes(sweep)
    texts = sweep_texts(axes)
    is_plain = not (inputs or check or strict or axes) and options.get("rtol") is options.get("atol") is None

    if all(callable(side) for side in sides):
        if options.get("explain"):
            raise InputError("a function's work is not known here; explain each with measure(fn, flops=..., bytes=...)")
        names = _function_names([(None, old), *named])
        if inputs is not None and not callable(inputs):
            raise TypeError(
                f"inputs is a {type(inputs).__name__}; give a function that makes the arguments from a seed"
            )
        comparing = Comparing(names, inputs, check, strict, axes, options)
        if isolate or (isolate is None and (strict or options.get("timeout") is not None)):
            from ._grading import compare_in_workers

            return compare_in_workers(comparing, sides)
        refuse_timeout(options)
        return compare_here(comparing, sides)
    if isolate is not None:
        raise InputError("isolate is for functions; programs run in a worker unless they are given your own tensors")
    if all(isinstance(side, Report) for side in sides):
        if not is_plain or len(sides) > 2:
            raise InputError("saved reports are compared two at a time, and have no outputs to check")
        return report_from(_native.compare_reports(sides[0].to_json(), sides[1].to_json(), options.get("precision")))
    if any(isinstance(side, Report) for side in sides):
        raise InputError("a report is compared only with another report")
    if inputs is not None:
        raise InputError("inputs gives the arguments of functions; a program has its own buffers")

    rules = _native.CompareOptions(check, strict, tolerances(options), options.get("jobs"), texts)
    if any(map(callable, sides)):
        if len(sides) > 2 or axes:
            raise InputError("a function is compared with one program, at one point; for more, use it as a reference")
        return _compare_with_function(sides, named[0][0], check is not False, rules, options)
    if all(map(_is_path, sides)) and all(name is None for name, _ in named):
        paths = [*map(whole_path, sides)]
        return report_from(_native.compare_files(Run([], options).ctx, paths, rules, settings))
    if axes:
        raise InputError("a sweep sets the params of files; give the programs as a list of paths")
    first = as_program(sides[0]) if op_in(sides[0]) is None else as_program(sides[1])._variant(sides[0])
    programs = [first._variant(side) if name is None else first._variant(side).named(name) for name, side in named]
    run = Run([first, *programs], options)
    return report_from(_native.compare(run.ctx, run.programs(), rules, settings, run.binder.tensors))


def _compare_with_function(
    sides: list[Any], new_name: str | None, is_checked: bool, rules: _native.CompareOptions, options: Mapping[str, Any]
) -> Report:
    refuse_timeout(options)
    function_is_old, seed = callable(sides[0]), options.get("seed") or 0
    function, given = sides if function_is_old else reversed(sides)
    program = as_program(given).named(new_name) if new_name and function_is_old else as_program(given)
    run = Run([program._checked(None, function if is_checked else None, tolerances(options), seed)], options)
    built = run.programs()[0]
    inputs = inputs_of(built, run.binder, seed)
    name = new_name if new_name and not function_is_old else name_of(function)
    ctx, settings = callers_stream({**options, "device": run.ctx.device}), native_options(options, CompareOptions)
    timed = (name, partial(function, *inputs))
    return report_from(_native.compare_with_function(ctx, timed, built, function_is_old, rules, settings))
