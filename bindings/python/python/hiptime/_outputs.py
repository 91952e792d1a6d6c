"""The arrays and tensors among a function's arguments and results."""

import ctypes
import numbers
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from . import _native
from ._arguments import gpu_of, in_elements, is_numpy
from ._devices import open_device, selecting
from ._errors import InputError


class View(NamedTuple):
    """One array, tensor or number, in its own memory."""

    dtype: str
    dims: tuple[int, ...]
    gpu: str | None
    address: int
    # None if it has no elements.
    tensor: _native.Tensor | None

    @property
    def form(self) -> str:
        return f"{self.dtype}{list(self.dims)} on {self.gpu or 'the host'}"


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _leaves(f"{name}[{key!r}]", item)
    elif isinstance(value, list | tuple):
        for place, item in enumerate(value):
            yield from _leaves(f"{name}[{place}]", item)
    elif value is not None:
        yield name, value


def _is_tensor(value: Any) -> bool:
    return is_numpy(value, "ndarray") or hasattr(value, "__dlpack__")


def _view(dtype: str, dims: Any, strides: list[int], address: int, owner: object, gpu: str | None = None) -> View:
    is_empty = 0 in dims
    tensor = None if is_empty else _native.Tensor(open_device(gpu or "cpu"), (dtype, dims, strides), address, owner)
    return View(_native.type_name(dtype), tuple(dims), gpu, address, tensor)


def _view_of(name: str, value: Any, is_double: bool) -> View:
    if is_numpy(value, "ndarray") or is_numpy(value, "generic"):
        import numpy

        # A subclass could put off its work until it is read.
        array = numpy.asarray(value)
        strides = in_elements(array.shape, array.strides, array.itemsize or 1)
        if strides is None or not (array.dtype.isnative and array.flags.aligned):
            return _view_of(name, array.astype(array.dtype.newbyteorder("="), order="C"), is_double)
        return _view(array.dtype.name, array.shape, strides, array.__array_interface__["data"][0], array)
    if hasattr(value, "__dlpack__"):
        # PyTorch exports no tensor that records gradients.
        tensor = value.detach() if getattr(value, "requires_grad", False) else value
        gpu = gpu_of(tensor)
        with selecting(gpu):
            capsule = tensor.__dlpack__()
        dtype, dims, given_strides, address = _native.read_dlpack(capsule)
        if (strides := in_elements(dims, given_strides, 1)) is None:
            raise InputError(f"`{name}` has a negative stride; give a contiguous copy")
        return _view(dtype, dims, strides, address, capsule, gpu)
    if isinstance(value, numbers.Integral):
        whole = ctypes.c_int64(int(value))
        return _view("i64", (), [], ctypes.addressof(whole), whole)
    if isinstance(value, numbers.Real):
        real = (ctypes.c_double if is_double else ctypes.c_float)(float(value))
        return _view("f64" if is_double else "f32", (), [], ctypes.addressof(real), real)
    raise InputError(f"`{name}` is a {type(value).__name__}; only arrays, tensors and numbers can be compared")


def of_arguments(args: Any) -> dict[str, View]:
    """Other arguments cannot be changed, or cannot be seen to."""
    return {name: _view_of(name, value, True) for name, value in _leaves("args", args) if _is_tensor(value)}


def of_result(result: Any, arguments: Mapping[str, View]) -> dict[str, View]:
    """A Python float does not say how precise it is, so it is taken for an f32 if there are tensors and none is f64."""
    is_double = not arguments or any(view.dtype == "f64" for view in arguments.values())
    return {name: _view_of(name, value, is_double) for name, value in _leaves("result", result)}


def samples(views: Mapping[str, View]) -> dict[str, int]:
    return {name: view.tensor.sample() for name, view in views.items() if view.tensor}


def compare(
    comparer: _native.Comparer, actual: Mapping[str, View], expected: Mapping[str, View]
) -> tuple[str | None, bool]:
    """What is wrong, if anything, and whether zeros would have been."""
    pairs = []
    for name, right in expected.items():
        own = actual.get(name)
        if own is None or own.form != right.form:
            seen = f"it has no `{name}`" if own is None else f"`{name}` is {own.form}"
            return f"{seen}, and {right.form} was expected", True
        if own.tensor and right.tensor:
            pairs.append((name, own.tensor, right.tensor))
    return comparer.compare(pairs)


def are_equal(one: View, other: View | None) -> bool:
    exact = _native.Comparer(_native.Tolerances([(None, 0.0)], [(None, 0.0)]))
    return other is not None and compare(exact, {"": one}, {"": other})[0] is None
