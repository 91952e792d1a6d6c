"""Racing candidates."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, cast

from . import _native
from ._arguments import gpu_of
from ._errors import InputError
from ._options import PathLike, TuneOptions, native_options, race_options
from ._params import Value, as_text
from ._programs import Params, Program, Reference, Run, as_program, is_in_memory, op_in, whole_path
from ._results import Report, report_from
from ._spaces import Axes, Configs, Space
from ._timing import Function, callers_stream, name_of, refuse_timeout
from ._triton_configs import are_configs
from ._triton_kernels import Grid
from ._triton_tuning import AutotunedCall

if TYPE_CHECKING:
    from typing_extensions import Unpack

Build: TypeAlias = Callable[[dict[str, Any]], Program]


def tune(
    candidates: Any = None,
    params: Params | Build | None = None,
    *,
    args: Sequence[Any] | None = None,
    grid: Grid | None = None,
    space: Axes | Configs | None = None,
    build: Build | None = None,
    restrict: str | Sequence[str] = (),
    source: Any = None,
    expect: Mapping[str, Any] | None = None,
    reference: Reference | None = None,
    executor: Literal["local", "ray"] = "local",
    actors: int | None = None,
    **options: Unpack[TuneOptions],
) -> Report:
    """Finds the fastest right candidate of a program file's space, of some programs or functions, or of any `space`.

    A `space` has a list of values for each param, and `build` makes the program of a point. It is called only for the
    points that are tried, and an exception in it is that candidate's compile-error. `restrict` holds rules over them
    and the problem's `params`. A `store` needs the `source`: the text, files or functions that the code is made of.

    An autotuned Triton kernel is raced with its own configs, on `args` and `grid`, with `params` for its keywords. The
    report's `config` is the winner.

    `expect` says what named buffers must hold after one run, or `reference` is a program, an op or a function to match.
    The report's `best` is None if no candidate was right. With `executor="ray"` the candidates are spread over the
    connected cluster.
    """
    settings = native_options(options, TuneOptions)
    if executor not in ("local", "ray"):
        raise InputError(f"unknown executor {executor!r}; write 'local' or 'ray'")
    if actors is not None and executor != "ray":
        raise InputError("actors applies only to executor='ray'")
    if options.get("compile_only") and executor != "local":
        raise InputError("compile_only runs on this machine; leave out the executor")
    if expect and reference is not None:
        raise InputError("give expect or reference, and not both")

    if executor != "local" and callable(reference):
        raise InputError("a function as the reference runs in this process; with executor='ray', give expect")
    if hasattr(candidates, "arg_names"):
        if args is None or grid is None or callable(params):
            raise TypeError("write tune(kernel, args=(...), grid=...), as kernel[grid](*args) would be launched")
        candidates, params = Program.triton(candidates, *args, grid=grid, **dict[str, Any](params or {})), None
    elif args is not None or grid is not None:
        raise TypeError("args and grid are for an autotuned Triton kernel")
    if isinstance(candidates, Program):
        if candidates._triton is None or params or space or build or restrict or source or executor != "local":
            raise TypeError("one program has nothing to tune, unless it is of an autotuned Triton kernel; give a list")
        return _tune_autotuned(AutotunedCall(candidates._triton), expect or {}, reference, options)

    if callable(params):
        if not (isinstance(candidates, Mapping) or are_configs(candidates)) or space is not None or build is not None:
            raise TypeError("write tune(space, build), where the space is a dict with a list of values for each param")
        candidates, params, space, build = None, None, candidates, params
    if candidates is None and space is not None and build is not None:
        if executor != "local":
            raise InputError(
                "build runs in this process; with executor='ray', give a program file or a list of programs"
            )
        return _tune_space(Space(space, restrict, params, source), build, expect or {}, reference, options)
    if candidates is None or space is not None or build is not None or restrict or source is not None:
        raise TypeError("give candidates, or else a space and its build, with any restrict and source")

    if isinstance(candidates, str | os.PathLike) and os.path.isdir(candidates):
        if params or expect or reference is not None or executor != "local":
            raise InputError("the candidates in a folder are checked against each other, here, and have no params")
        race = race_options([], None, None, options)
        return report_from(_native.tune_folder(Run([], options).ctx, os.path.abspath(candidates), race, settings))

    entrants: str | list[Program]
    model, reference_path = None, None
    # It is made for each problem, from a candidate.
    is_made = executor == "local" and (callable(reference) or (isinstance(reference, Program) and reference._is_op))
    if isinstance(candidates, str | os.PathLike):
        entrants = os.path.abspath(candidates)
        if isinstance(reference, str | os.PathLike) and not is_in_memory(reference) and executor == "local":
            # The library makes it anew at each point of a sweep.
            reference_path = whole_path(reference)
        elif reference is not None and not is_made and not callable(reference):
            model = reference if isinstance(reference, Program) else Program.load(entrants, params)._variant(reference)
    elif params:
        raise InputError("params apply to a file, and not to a list of candidates")
    else:
        entrants, functions = _sorted_by_kind(candidates)
        if entrants and reference is not None and not is_made and not callable(reference):
            model = entrants[0]._variant(reference)
        if functions and (entrants or expect or reference is not None or executor != "local"):
            raise InputError("functions race only each other, in this process, and their outputs are not checked")
        if functions:
            refuse_timeout(options)
            race = race_options([], None, None, options)
            return report_from(_native.tune_calls(callers_stream(options), functions, race, settings))

    if executor == "ray":
        from ._ray import tune_on_cluster

        return tune_on_cluster(entrants, params or {}, expect or {}, model, actors, options)

    listed: Sequence[Program] = [] if isinstance(entrants, str) else entrants
    run = Run([*listed, model] if model else listed, options)
    expected = [(name, run.binder.expectation(value)) for name, value in (expect or {}).items()]
    programs = run.programs()
    made = run.checking_by(reference, options) if is_made and reference is not None else None
    race = race_options(expected, programs[-1] if model else made, None, options)
    if isinstance(entrants, str):
        file = _native.ProgramFile(entrants, None, as_text(params))
        file = file if reference_path is None else file.with_reference(reference_path)
        return report_from(_native.tune_file(run.ctx, file, race, settings, run.binder.tensors))
    return report_from(_native.tune(run.ctx, programs[: len(listed)], race, settings, run.binder.tensors))


def _tune_space(
    space: Space,
    build: Build,
    expect: Mapping[str, Any],
    reference: Reference | None,
    options: Mapping[str, Any],
) -> Report:
    is_file = isinstance(reference, str | os.PathLike) and op_in(reference) is None and not is_in_memory(reference)
    if is_file and not _native.Code.in_file(cast(PathLike, reference)):
        reference = as_program(cast(PathLike, reference))
    run = Run([reference] if isinstance(reference, Program) else [], options)
    expected = [(name, run.binder.expectation(value)) for name, value in expect.items()]
    model = None if reference is None else run.checking_by(reference, options)

    def build_native(params: dict[str, Value]) -> _native.Program | str:
        try:
            return run.bind(as_program(build(space.objects(params))))
        except Exception as error:
            return f"{type(error).__name__}: {error}"

    race, settings = race_options(expected, model, None, options), native_options(options, TuneOptions)
    report = report_from(_native.tune_space(run.ctx, space.native, build_native, race, settings, run.binder.tensors))
    report._config_at = space.config_at
    return report


def _tune_autotuned(
    kernel: AutotunedCall, expect: Mapping[str, Any], reference: Reference | None, options: Mapping[str, Any]
) -> Report:
    if options.get("sweep"):
        raise InputError("a kernel's arguments are those of one problem; call tune once for each")
    if kernel.needs_tritons_launches():
        if expect or reference is not None:
            raise InputError(
                "a kernel with hooks is checked only by its configs' agreement; leave out what is expected"
            )
        from .autotune._triton import tune_launches

        return tune_launches(
            kernel.tuner, kernel.call.args, {"grid": kernel.call.grid, **kernel.keywords}, kernel.configs, options
        )
    problem = kernel.problem()
    space = Space(kernel.configs, (), problem, kernel.tuner)
    gpu = next(filter(None, map(gpu_of, kernel.arguments.values())), None)

    def build(point: dict[str, Any]) -> Program:
        return kernel.program({name: value for name, value in point.items() if name not in problem})

    return _tune_space(space, build, expect, reference, {**options, "device": options.get("device") or gpu})


def _sorted_by_kind(
    candidates: Iterable[Program | Function] | Mapping[str, Program | Function],
) -> tuple[list[Program], list[tuple[str, Function]]]:
    """The programs, and the functions with their names."""
    entries = candidates.items() if isinstance(candidates, Mapping) else [(None, work) for work in candidates]
    programs, functions = [], []
    for place, (name, work) in enumerate(entries):
        if callable(work):
            functions.append((f"{name_of(work)} #{place}" if name is None else str(name), work))
        else:
            programs.append(as_program(work) if name is None else as_program(work).named(str(name)))
    return programs, functions
