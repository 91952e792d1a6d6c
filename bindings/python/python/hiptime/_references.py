"""A function as the reference of a program."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from . import _native
from ._arguments import Binder
from ._devices import open_device
from ._errors import InputError

_NUMPY_KINDS = {"f": "float", "i": "int", "u": "uint"}


def inputs_of(program: _native.Program, binder: Binder, seed: int) -> list[Any]:
    """The caller's own tensors, and NumPy's arrays for the rest."""
    import numpy

    def value_of(values: tuple[str, list[int], bytearray] | int) -> Any:
        if isinstance(values, int):
            return binder.lent[values]
        dtype, dims, elements = values
        return numpy.frombuffer(elements, _NUMPY_KINDS.get(dtype[0], dtype[0]) + dtype[1:]).reshape(dims)

    return [*map(value_of, program.input_values(open_device(binder.device), seed))]


def results_of(
    function: Callable[..., Any], program: _native.Program, binder: Binder, seed: int
) -> list[tuple[str, _native.Argument]]:
    """What a function makes of a program's inputs, by the names of that program's outputs."""
    inputs = [*map(_own_copy, inputs_of(program, binder, seed))]
    _check_takes(function, inputs)
    returned, names = function(*inputs), program.result_names()
    if not (isinstance(returned, Mapping) and returned):
        is_empty = returned is None or isinstance(returned, Mapping)
        results = [] if is_empty else returned if isinstance(returned, list | tuple) else [returned]
        if len(results) != len(names) or not names:
            outputs = f"the outputs are {', '.join(names)}" if names else "no buffer is marked as an output"
            raise InputError(
                f"the reference gave {len(results)} results, and {outputs}; "
                "return one for each, or a dict by the buffers' names"
            )
        returned = dict(zip(names, results, strict=True))
    return [(name, binder.expectation(_on_host(value))) for name, value in returned.items()]


def _check_takes(function: Callable[..., Any], inputs: list[Any]) -> None:
    try:
        # A built-in function may have no signature.
        with contextlib.suppress(ValueError):
            inspect.signature(function).bind(*inputs)
    except TypeError as error:
        raise InputError(f"the function must take the program's {len(inputs)} input buffers: {error}") from None


def _own_copy(tensor: Any) -> Any:
    """A reference may work in place, and the program must still find its inputs."""
    return tensor.clone() if hasattr(tensor, "clone") else tensor.copy() if hasattr(tensor, "copy") else tensor


def _on_host(result: Any) -> Any:
    import numpy

    if hasattr(result, "detach"):
        tensor = result.detach().cpu()
        return (tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor).numpy()
    return numpy.atleast_1d(result.get() if hasattr(result, "__cuda_array_interface__") else result)
