"""What a space's `source` stands for, so that a store can tell when it has changed."""

from __future__ import annotations

import inspect
import os
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from ._errors import InputError
from ._programs import is_in_memory

_KERNEL_SUFFIXES = {".hip", ".cu", ".cpp", ".cc", ".h", ".hpp", ".cuh"}
INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def contents(source: Any) -> bytes:
    if isinstance(source, bytes):
        return source
    if is_in_memory(source):
        return str(source).encode()
    if isinstance(source, str | os.PathLike):
        try:
            return Path(source).read_bytes()
        except OSError as error:
            raise InputError(f"cannot read the source {os.fspath(source)}: {error.strerror}") from error
    # Triton's key covers the functions that a kernel calls.
    while hasattr(source, "arg_names") and not hasattr(source, "cache_key"):
        source = source.fn
    return str(getattr(source, "cache_key", None) or inspect.getsource(source)).encode()


def is_kernel_file(source: Any) -> bool:
    is_path = isinstance(source, str | os.PathLike) and not is_in_memory(source)
    return is_path and Path(source).suffix in _KERNEL_SUFFIXES


def drawn_in(source: Any) -> list[bytes]:
    """The constants and the helpers that a function takes from around it."""
    return [text.encode() for text in _surroundings(source, set())] if isinstance(source, FunctionType) else []


def _surroundings(function: FunctionType, seen: set[FunctionType]) -> Iterator[str]:
    seen.add(function)
    outer = {name: function.__globals__[name] for name in _names(function.__code__) if name in function.__globals__}
    outer |= inspect.getclosurevars(function).nonlocals
    outer |= {f"default {index}": value for index, value in enumerate(function.__defaults__ or ())}
    for name, value in sorted((outer | (function.__kwdefaults__ or {})).items()):
        if _is_constant(value):
            yield f"{name} = {value!r}"
        elif isinstance(value, FunctionType):
            if value not in seen and not value.__code__.co_filename.startswith((*INSTALLED, "<")):
                yield inspect.getsource(value)
                yield from _surroundings(value, seen)
        elif isinstance(getattr(value, "shape", None), tuple):
            yield f"{name}: {getattr(value, 'dtype', None)} {tuple(value.shape)}"


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_constant(value: Any) -> bool:
    """Lists and dicts are left out, since a builder may keep a record of its calls in one."""
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, int | float | str | bytes | None)
