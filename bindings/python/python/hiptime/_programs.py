"""Descriptions of what to time, and their binding to a device."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, TypeGuard

from . import _native
from ._arguments import Binder, gpu_of
from ._devices import on_capturable_stream, open_device
from ._errors import InputError
from ._options import PathLike, check_names
from ._params import as_text
from ._references import results_of
from ._triton_kernels import Grid, TritonCall, jit_function

if TYPE_CHECKING:
    from typing_extensions import Unpack

Sizes: TypeAlias = int | Sequence[int]
Params: TypeAlias = Mapping[str, float | str]


class Launch(TypedDict, total=False):
    """How a kernel is compiled and launched."""

    entry: str | None
    grid: Sizes | None
    global_size: Sizes | None
    block: Sizes | None
    shared: int | None
    symbols: Mapping[str, Any]
    defines: Params
    include: Sequence[PathLike]
    flags: Sequence[str]
    compile_commands: PathLike | None


def _sizes(sizes: Sizes | None) -> list[int] | None:
    if sizes is None:
        return None
    return list(sizes) if isinstance(sizes, Iterable) else [sizes]


def _listed(arguments: Sequence[Any]) -> list[Any]:
    """Arguments may come one by one, or in one list."""
    return list(arguments[0] if len(arguments) == 1 and type(arguments[0]) in (list, tuple) else arguments)


def _is_source_text(code: object) -> TypeGuard[str]:
    return isinstance(code, str) and any(mark in code for mark in ("__global__", "#include", "\n"))


def is_in_memory(code: object) -> bool:
    return isinstance(code, bytes) or _is_source_text(code)


def op_in(side: object) -> str | None:
    """The name in `op:NAME`, which may stand where a program file's path does."""
    return side.removeprefix("op:") if isinstance(side, str) and side.startswith("op:") else None


def whole_path(side: PathLike) -> str:
    """A worker may be in another folder."""
    return os.path.abspath(side) if op_in(side) is None else os.fspath(side)


def _code(code: PathLike | bytes) -> _native.Code:
    if isinstance(code, bytes):
        return _native.Code.compiled(code)
    if _is_source_text(code):
        return _native.Code.source(code)
    return _native.Code.file(os.path.abspath(code))


def _with_options(
    code: PathLike | bytes,
    defines: list[tuple[str, str]],
    include: Sequence[PathLike],
    flags: Sequence[str],
    compile_commands: PathLike | None,
) -> _native.Code:
    if isinstance(include, str):
        raise TypeError(f"include is a list of folders; write [{include!r}]")
    compiled = _code(code).with_options(defines, [*map(os.path.abspath, include)], flags)
    return compiled if compile_commands is None else compiled.with_compile_commands(os.path.abspath(compile_commands))


def inspect(
    code: PathLike | bytes,
    *,
    arch: str | None = None,
    entry: str | None = None,
    sort: str | None = None,
    asm: bool = False,
    defines: Params | None = None,
    include: Sequence[PathLike] = (),
    flags: Sequence[str] = (),
    compile_commands: PathLike | None = None,
    block: Sizes | None = None,
    shared: int = 0,
) -> list[dict[str, Any]]:
    """Each kernel's arguments, registers, memory, occupancy and instructions, with no GPU.

    Source is compiled for `arch`. `entry` is a name or a pattern such as "rms_norm*", `sort` a key such as "vgprs",
    and `asm` adds the disassembly.
    """
    compiled = _with_options(code, as_text(defines), include, flags, compile_commands)
    threads = None if block is None else math.prod(_sizes(block) or ())
    options = json.dumps({"arch": arch, "entries": [entry] if entry else [], "sort": sort, "asm": bool(asm)})
    return list(json.loads(compiled.inspect(options, threads, shared)))


def convert(path: PathLike, out: PathLike) -> Path:
    """Writes a .mxr or T1 file as a program file in the new or empty folder `out`, and gives that file's path."""
    return _native.ProgramFile.convert(path, out)


class Program:
    """An op, a kernel or a program file, to measure, compare or race. Make one with the methods below."""

    def __init__(self, name: str, build: Callable[[Binder], _native.Program], arguments: Sequence[Any] = ()) -> None:
        self._name = name
        self._build = build
        self._arguments = arguments
        self._file: _native.ProgramFile | None = None
        self._triton: TritonCall | None = None
        self._is_op = False

    def __repr__(self) -> str:
        return f"<hiptime.Program {self._name}>"

    @staticmethod
    def op(op: str, *inputs: Any, axis: int | None = None) -> Program:
        """A built-in op, or a pointwise expression over a, b, c..."""
        values = _listed(inputs)
        program = Program(op, lambda binder: _native.Program.op(op, axis, [*map(binder.argument, values)]), values)
        program._is_op = True
        return program

    @staticmethod
    def kernel(code: PathLike | bytes, *args: Any, **launch: Unpack[Launch]) -> Program:
        """One kernel, from a path, from source text or from a code object's bytes. Its defines are its params."""
        check_names(launch, Launch)
        grid, global_size = _sizes(launch.get("grid")), _sizes(launch.get("global_size"))
        if grid is not None and global_size is not None:
            raise InputError("give grid (in blocks) or global_size (in work-items), and not both")
        values, symbols, defines = _listed(args), dict(launch.get("symbols", {})), as_text(launch.get("defines"))
        include, flags = launch.get("include", ()), launch.get("flags", ())
        compiled = _with_options(code, defines, include, flags, launch.get("compile_commands"))
        entry, block = launch.get("entry"), _sizes(launch.get("block"))
        name = " ".join(([entry] if entry else []) + [f"{key}={value}" for key, value in defines]) if defines else None

        def build(binder: Binder) -> _native.Program:
            arguments = [binder.argument(value) for value in values]
            filled = [(symbol, binder.argument(value)) for symbol, value in symbols.items()]
            shared = launch.get("shared")
            program = _native.Program.kernel(compiled, entry, grid, global_size, block, shared, arguments, filled)
            return program.labelled(name, defines)

        return Program(name or entry or "kernel", build, [*values, *symbols.values()])

    @staticmethod
    def triton(kernel: Any, *args: Any, grid: Grid, arch: str | None = None, **keywords: Any) -> Program:
        """A `@triton.jit` function, as `kernel[grid](*args, **keywords)` would launch it.

        It is compiled for the device that it runs on, or for `arch`. Its constexprs and options are its params, and its
        buffers have its parameters' names. Heuristics are applied. `tune` races an autotuned kernel's own configs.
        """
        call = TritonCall(kernel, args, keywords, grid, arch)
        function = jit_function(kernel)
        at_run_time = {param.name for param in function.params if not param.is_constexpr}
        params = as_text({name: value for name, value in keywords.items() if name not in at_run_time})
        name = " ".join([function.__name__, *(f"{key}={value}" for key, value in params)])
        program = Program(name, lambda binder: call.build(binder).labelled(name, params), [*args, *keywords.values()])
        program._triton = call
        return program

    @staticmethod
    def load(path: PathLike, params: Params | None = None) -> Program:
        """A program file, with some of its params overridden; or a .mxr file, with values for some of its inputs."""
        return Program._of_file(os.fspath(path), _native.ProgramFile(os.path.abspath(path), None, as_text(params)))

    @staticmethod
    def parse(text: str, params: Params | None = None) -> Program:
        """The text of a program file. Its paths are relative to the working directory."""
        return Program._of_file("program", _native.ProgramFile(os.path.abspath("program.toml"), text, as_text(params)))

    @staticmethod
    def _of_file(name: str, file: _native.ProgramFile) -> Program:
        built = file.program()
        program = Program(name, lambda _: built)
        program._file = file
        return program

    def with_code(self, code: PathLike | bytes, **launch: Unpack[Launch]) -> Program:
        """The same program with other code in place of its one kernel's: a path, source text or a code object.

        It may have a launch, defines, folders and flags of its own. What it leaves open stays as it was.
        """
        check_names(launch, Launch)
        if launch.get("symbols"):
            raise InputError("the program keeps its own symbols; leave them out")
        defines, include, flags = as_text(launch.get("defines")), launch.get("include", ()), launch.get("flags", ())
        replacement = _with_options(code, defines, include, flags, launch.get("compile_commands"))
        rewrite = {
            "entry": launch.get("entry"),
            "grid": _sizes(launch.get("grid")),
            "global": _sizes(launch.get("global_size")),
            "block": _sizes(launch.get("block")),
            "shared": launch.get("shared"),
        }
        text = json.dumps(rewrite, default=int)
        return Program(self._name, lambda binder: self._build(binder).with_code(replacement, text), self._arguments)

    def _variant(self, other: Program | PathLike | bytes) -> Program:
        """Another program, this one with other code, or an op on this one's inputs."""
        if isinstance(other, Program):
            return other._named_like(self)
        if (op := op_in(other)) is not None:
            return Program(op, lambda binder: self._build(binder).as_op(op), self._arguments)
        is_code = is_in_memory(other) or (isinstance(other, str | os.PathLike) and _native.Code.in_file(other))
        return self.with_code(other) if is_code or isinstance(other, bytes) else as_program(other)

    def _named_like(self, model: Program) -> Program:
        """Buffers are paired by their names, which neither an op nor a Triton kernel lets its caller choose."""
        if self._is_op != model._is_op and not self._file:
            rename = _native.Program.named_by_role
        elif (self._triton or model._triton) and not self._file:
            rename = _native.Program.named_by_index
        else:
            return self
        return Program(self._name, lambda binder: rename(self._build(binder), model._build(binder)), self._arguments)

    def _checked(
        self, expect: Mapping[str, Any] | None, reference: Reference | None, limits: _native.Tolerances, seed: int
    ) -> Program:
        """With what its outputs are held against."""
        if expect and reference is not None:
            raise InputError("give expect or reference, and not both")
        if self._file and isinstance(reference, str | os.PathLike) and not is_in_memory(reference):
            built = self._file.reference(whole_path(reference))
            reference = Program(os.fspath(reference), lambda _: built)
        model = None if reference is None or callable(reference) else self._variant(reference)

        def build(binder: Binder) -> _native.Program:
            program = self._build(binder)
            if callable(reference):
                return program.checked(results_of(reference, program, binder, seed), None, limits)
            expected = [(name, binder.expectation(value)) for name, value in (expect or {}).items()]
            return program.checked(expected, model._build(binder) if model else None, limits)

        return Program(self._name, build, [*self._arguments, *(model._arguments if model else ())])

    def _like(self, name: str, build: Callable[[Binder], _native.Program]) -> Program:
        """Another form of this one, with the same buffers."""
        program = Program(name, build, self._arguments)
        program._is_op, program._triton = self._is_op, self._triton
        return program

    def with_work(self, flops: float | None = None, bytes: float | None = None) -> Program:
        """The same program with the work of one run, which turns its time into rates."""
        return self._like(self._name, lambda binder: self._build(binder).with_work(flops, bytes))

    def named(self, name: str) -> Program:
        """The same program under another name in reports."""
        return self._like(name, lambda binder: self._build(binder).labelled(name, []))


Reference: TypeAlias = Program | PathLike | Callable[..., Any]


def as_program(work: Program | PathLike) -> Program:
    if not isinstance(work, Program | str | os.PathLike):
        raise TypeError(f"a {type(work).__name__} is not a program; give a hiptime.Program or a program file's path")
    return work if isinstance(work, Program) else Program.load(work)


class Run:
    """Programs bound to a device: the one named, else the one that their tensors are on."""

    def __init__(self, programs: Sequence[Program], options: Mapping[str, Any]) -> None:
        gpus = (gpu_of(argument) for program in programs for argument in program._arguments)
        device = open_device(options.get("device") or next(filter(None, gpus), None))
        self.ctx = on_capturable_stream(device, options.get("stream"))
        self.binder = Binder(device.device)
        self.binder.arrays_may_change = False
        self._programs = [program._build(self.binder) for program in programs]
        self.binder.arrays_may_change = True
        self._has_timeout = options.get("timeout") is not None

    def checking_by(
        self, reference: Reference, options: Mapping[str, Any]
    ) -> Callable[[_native.Program], _native.Program]:
        """For the library, which calls it with a program at each point of a sweep."""
        if callable(reference) and options.get("strict"):
            raise InputError("a strict check runs its reference on the device; give a program or an op, like 'op:gemm'")

        def checked(model: _native.Program) -> _native.Program:
            limits, seed = _native.Tolerances([], []), options.get("seed") or 0
            if not isinstance(reference, Program):
                return Program("", lambda _: model)._checked(None, reference, limits, seed)._build(self.binder)
            built = reference._build(self.binder)
            built = (
                built.named_by_role(model)
                if reference._is_op
                else built
                if reference._file
                else built.named_by_index(model)
            )
            # Whether the reference runs in this process is the candidates' to decide.
            return model.checked([], built.trusted(), limits)

        return checked

    def programs(self) -> list[_native.Program]:
        """Call it once all arguments are bound."""
        return self._placed(self._programs)

    def bind(self, program: Program) -> _native.Program:
        """One more, made while the run goes on."""
        return self._placed([program._build(self.binder)])[0]

    def _placed(self, programs: list[_native.Program]) -> list[_native.Program]:
        if not self.binder.tensors:
            return programs
        if self._has_timeout:
            raise InputError(
                "a program on your own tensors runs in this process, where no timeout can end it; leave it out"
            )
        # The tensors may still be being written on any stream, and a worker process could not see them at all.
        self.ctx.synchronize()
        return [program.trusted() for program in programs]
