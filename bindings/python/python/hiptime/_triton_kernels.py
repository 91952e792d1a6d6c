"""Compiles a `@triton.jit` function as its own launch would, with no torch and no driver."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from . import _native
from ._arguments import Binder, Marked, is_numpy
from ._devices import open_device
from ._errors import CompileError, InputError, UnavailableError

Grid = int | Sequence[int] | Callable[[dict[str, Any]], int | Sequence[int]]

_TRITON_NAMES = {
    "f8e4m3": "float8_e4m3fn",
    "f8e5m2": "float8_e5m2",
    "f8e4m3fnuz": "float8_e4m3fnuz",
    "f8e5m2fnuz": "float8_e5m2fnuz",
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    "bf16": "bfloat16",
}


class _Pointer:
    """What Triton asks of a tensor, to specialise a kernel for it."""

    def __init__(self, dtype: str, size: int, address: int) -> None:
        self.dtype, self._size, self._address = _TRITON_NAMES.get(dtype, dtype), size, address

    def data_ptr(self) -> int:
        return self._address

    def ptr_range(self) -> int:
        return self._size


class TritonCall(NamedTuple):
    """A launch of a JIT function, as `kernel[grid](*args, **keywords)` would make it."""

    kernel: Any
    args: Sequence[Any]
    keywords: Mapping[str, Any]
    grid: Grid
    arch: str | None

    def build(self, binder: Binder) -> _native.Program:
        from triton.compiler import ASTSource, compile, make_backend
        from triton.runtime.jit import create_function_from_signature

        kernel, target = jit_function(self.kernel), _target(self.arch, binder)
        keywords = self.with_heuristics(layers(self.kernel))
        options = {name: value for name, value in keywords.items() if name not in kernel.arg_names}
        try:
            bound = kernel.signature.bind(
                *self.args, **{name: keywords[name] for name in keywords.keys() - options.keys()}
            )
        except TypeError as error:
            raise InputError(f"the arguments do not fit {kernel.__name__}: {error}") from error
        bound.apply_defaults()
        values, buffers = dict(bound.arguments), {}
        for param in kernel.params:
            if not param.is_constexpr:
                values[param.name], buffers[param.name] = _for_triton(values[param.name], binder)
        try:
            backend = make_backend(target)
            specialise = create_function_from_signature(kernel.signature, kernel.params, backend)
            options = {"debug": bool(kernel.debug), **options}
            parsed, signature, constants, attributes = kernel._pack_args(
                backend, options, *specialise(**values, **options)
            )
            compiled = compile(ASTSource(kernel, signature, constants, attributes), target, parsed.__dict__)
        except Exception as error:
            raise CompileError(f"Triton cannot compile {kernel.__name__}: {reason_of(error)}") from error
        passed = [name for name, kind in signature.items() if kind != "constexpr"]
        arguments = [buffers[name] or _scalar(name, signature[name], values[name]) for name in passed]
        grid = self.grid(dict(bound.arguments)) if callable(self.grid) else self.grid
        path = next(path for name, path in compiled.metadata_group.items() if name.endswith(backend.binary_ext))
        sizes = list(grid) if isinstance(grid, Sequence) else [grid]
        program = _native.Program.kernel(_native.Code.file(path), None, sizes, None, None, None, arguments, [])
        return program.renamed({f"arg{index}": name for index, name in enumerate(passed)})

    def named_arguments(self) -> dict[str, Any]:
        """As the kernel's own Python code sees them."""
        given = dict(zip(self.kernel.arg_names, self.args, strict=False)) | dict(self.keywords)
        return {name: value.value if isinstance(value, Marked) else value for name, value in given.items()}

    def with_heuristics(self, wrappers: Sequence[Any]) -> dict[str, Any]:
        """Its keywords, and those that the heuristics among `wrappers` add."""
        from triton.runtime import Heuristics

        added: dict[str, Any] = {}
        for wrapper in wrappers:
            for name, heuristic in wrapper.values.items() if isinstance(wrapper, Heuristics) else ():
                added[name] = heuristic(self.named_arguments() | added)
        return dict(self.keywords) | added


def reason_of(error: BaseException) -> str:
    """Triton reports an error in a called function as a bare place in the caller, with the reason as its cause."""
    cause = f"\n{reason_of(error.__cause__)}" if error.__cause__ else ""
    return f"{type(error).__name__}: {error}{cause}"


def layers(kernel: Any) -> list[Any]:
    """A kernel's decorators from the outside in, and last its function."""
    inner = getattr(kernel, "fn", None)
    return [kernel, *layers(inner)] if hasattr(inner, "run") else [kernel]


def autotuner_of(kernel: Any) -> Any:
    """None unless it is under `@triton.autotune`."""
    return next((layer for layer in layers(kernel) if hasattr(layer, "prune_configs")), None)


def jit_function(kernel: Any) -> Any:
    try:
        from triton.runtime import JITFunction
    except ImportError as missing:
        raise UnavailableError("Program.triton needs Triton; pip install triton") from missing
    kernel = layers(kernel)[-1]
    if not isinstance(kernel, JITFunction):
        raise TypeError(f"a {type(kernel).__name__} is not a @triton.jit function")
    if not hasattr(kernel, "_pack_args"):
        raise UnavailableError("Program.triton needs Triton 3.5 or later; upgrade it")
    return kernel


def _target(arch: str | None, binder: Binder) -> Any:
    from triton.backends.compiler import GPUTarget

    if arch is None and binder.device not in (None, "cpu"):
        arch = json.loads(open_device(binder.device).info)["arch"]
    arch = (arch or "").partition(":")[0].strip().lower()
    if arch.startswith("gfx"):
        return GPUTarget("hip", arch, 64 if arch.startswith("gfx9") else 32)
    if arch.startswith("sm_") and arch[3:].isdigit():
        return GPUTarget("cuda", int(arch[3:]), 32)
    if arch:
        raise InputError(f"unknown arch {arch!r}; write one like gfx942 or sm_90")
    if binder.device == "cpu":
        raise UnavailableError("a Triton kernel needs a GPU, and the run is on the cpu back end")
    raise InputError("a Triton kernel that runs on other machines needs their arch, like arch='gfx942'")


def _for_triton(value: Any, binder: Binder) -> tuple[Any, _native.Argument | None]:
    """What Triton is to see of an argument, and its buffer if it is one."""
    if is_numpy(value, "generic"):
        return value.item(), None
    if value is None or isinstance(value, int | float):
        return value, None
    adopted, argument = len(binder.tensors), binder.argument(value)
    if (storage := argument.storage()) is None:
        raise InputError(f"Triton gives a number its type, so write {value!r} as a Python number")
    # Only a caller's own tensor may start off a boundary.
    return _Pointer(*storage, binder.last_address if len(binder.tensors) > adopted else 0), argument


def _scalar(name: str, kind: str, value: Any) -> _native.Argument:
    if not isinstance(kind, str) or kind.startswith("*"):
        raise InputError(f"the argument {name} has the type {kind}; give a buffer or a number")
    return _native.Argument(f"{'bool' if kind in ('i1', 'u1') else kind}={value!r}")
