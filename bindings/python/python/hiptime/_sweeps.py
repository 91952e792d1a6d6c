"""Timing at every point of a sweep."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from . import _native
from ._errors import InputError
from ._options import Options, PathLike, native_options, sweep_axes, sweep_texts
from ._params import Value, as_text
from ._programs import Params, Program, Reference, Run, as_program
from ._results import Report, report_from
from ._timing import Function, MeasureOptions, callers_stream, described, measure, name_of, refuse_timeout

if TYPE_CHECKING:
    from typing_extensions import Unpack

Work: TypeAlias = Program | Function
Build: TypeAlias = Callable[..., Work | tuple[Work, Mapping[str, Any]]]
Built: TypeAlias = tuple[Work, Mapping[str, Any]] | Exception


class _Points:
    """Calls `build` with the caller's own objects, which the library knows only by their text."""

    def __init__(self, build: Build, axes: Mapping[str, list[Any]], params: Params, options: Mapping[str, Any]) -> None:
        self.params = _native.sweep_points(sweep_texts(axes))
        self._objects = {
            tuple(point.values()): dict(zip(axes, values, strict=True))
            for point, values in zip(self.params, itertools.product(*axes.values()), strict=True)
        }
        self._build, self._fixed, self._options = build, params, options
        self._ahead: dict[tuple[Value, ...], Built] = {}

    def built(self, point: Mapping[str, Value]) -> Built:
        key = tuple(point.values())
        if key in self._ahead:
            return self._ahead.pop(key)
        try:
            built = self._build(**self._fixed, **self._objects[key])
        except Exception as error:
            return error
        work, own_options = built if isinstance(built, tuple) else (built, {})
        return work, {**self._options, **own_options}

    def first(self) -> Work:
        """The first that can be built, which is kept for its turn."""
        for point in self.params:
            built = self._ahead[tuple(point.values())] = self.built(point)
            if not isinstance(built, Exception):
                return built[0]
        raise cast(Exception, next(iter(self._ahead.values())))


def _sweep_functions(name: str, axes: Mapping[str, list[Any]], points: _Points, options: Mapping[str, Any]) -> Report:
    def result_at(index: int) -> str:
        built = points.built(points.params[index])
        if isinstance(built, Exception):
            raise built
        return json.dumps(measure(built[0], **cast(MeasureOptions, {**options, **built[1]})).to_dict())

    refuse_timeout(options)
    ctx = callers_stream(options)
    return report_from(_native.sweep_functions(ctx, name, sweep_texts(axes), result_at, native_options(options)))


def _sweep_programs(
    suite: tuple[str, list[tuple[str, list[str]]], int | None], points: _Points, options: Mapping[str, Any]
) -> Report:
    # Only the point in hand keeps its tensors.
    ctx, in_hand = Run([as_program(cast(Program, points.first()))], options).ctx, list[Run]()

    def build_native(point: dict[str, Value]) -> _native.Program | str:
        in_hand.clear()
        try:
            built = points.built(point)
            if isinstance(built, Exception):
                raise built
            in_hand.append(Run([described(as_program(cast(Program, built[0])), {**options, **built[1]})], options))
            return in_hand[0].programs()[0]
        except Exception as error:
            return f"{type(error).__name__}: {error}"

    return report_from(_native.sweep_built(ctx, suite, build_native, native_options(options), in_hand))


def sweep(
    work: Build | PathLike | Sequence[PathLike],
    axes: Mapping[str, Iterable[Any]] | None = None,
    *,
    params: Params | None = None,
    processes: int | None = None,
    reference: Reference | None = None,
    **options: Unpack[Options],
) -> Report:
    """Times program files, or what `work(**point)` gives, at each point of `axes` and of a file's own [sweep].

    `work` gives a program or a function; or that and a dict of `measure`'s options for the point, such as `flops`. A
    point that fails has its status, and the rest go on. `params` are the same at every point, and a program is held
    against the `reference` at each.
    """
    settings, values = native_options(options), sweep_axes(axes)
    for name in values.keys() & (params or {}).keys():
        raise InputError(f"`{name}` is both set and swept; give it once")
    if not callable(work):
        paths = [*map(os.path.abspath, [work] if isinstance(work, str | os.PathLike) else work)]
        suite = (sweep_texts(values), processes)
        run = Run([], options)
        check = None if reference is None else run.checking_by(reference, options)
        return report_from(_native.sweep_files(run.ctx, paths, as_text(params), suite, settings, check))
    points = _Points(work, values, params or {}, {} if reference is None else {"reference": reference})
    if not callable(points.first()):
        return _sweep_programs((name_of(work), sweep_texts(values), processes), points, options)
    if processes not in (None, 1):
        raise InputError("a function runs only in this process; leave processes out")
    return _sweep_functions(name_of(work), values, points, options)
