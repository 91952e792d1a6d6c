"""Shows the library the arrays and tensors among a function's arguments and results."""

import ctypes
import numbers
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from . import _native
from ._arguments import Marked, gpu_of, in_elements, is_numpy
from ._devices import open_device, selecting
from ._ranges import may_be_moved, moved
from ._timing import callers_stream
from ._trees import leaves, replaced

Inputs: TypeAlias = Callable[..., Any]
# Text says what else it is.
Value: TypeAlias = _native.Tensor | str
# The positional arguments, those by keyword, and the tensors among them.
Drawn: TypeAlias = tuple[tuple[Any, ...], dict[str, Any] | None, dict[str, Value]]


class Task:
    """The inputs of some functions, at one point of a sweep."""

    def __init__(self, inputs: Inputs | None, point: Mapping[str, Any], options: Mapping[str, Any]) -> None:
        self.inputs = inputs
        self._point = point
        self._options = options

    def draw(self, seed: int) -> Drawn:
        return _drawn(self._make(seed))

    def draw_mixed(self, seed: int, name: str, other_seed: int) -> Drawn:
        """As `draw`, but the argument that holds the tensor of this name is that of the other seed."""
        own, other = self._make(seed), self._make(other_seed)
        keys = list(own) if isinstance(own, dict) else range(len(own))
        for key in keys:
            if name.startswith(f"args[{key!r}]"):
                own[key] = other[key]
        return _drawn(own)

    def draw_mapped(self, seed: int, names: list[str], low: float, high: float) -> Drawn:
        """As `draw`, with the tensors of these names moved to a range."""

        def mapped(name: str, leaf: Any) -> Any:
            return moved(leaf, low, high) if name in names else leaf

        return _drawn(replaced("args", self._make(seed), mapped))

    def open_inputs(self, seed: int) -> list[str]:
        """A tensor that is given twice has to stay one."""
        given = dict(leaves("args", self._make(seed)))
        uses = Counter(map(id, given.values()))
        return [name for name, leaf in given.items() if uses[id(leaf)] == 1 and may_be_moved(leaf)]

    def forms(self, seed: int) -> dict[str, str]:
        """The type and shape of each tensor among the arguments."""
        given = leaves("args", _unmarked(self._make(seed)))
        return {
            name: f"{leaf.dtype} {tuple(leaf.shape)}"
            for name, leaf in given
            if is_tensor(leaf) and hasattr(leaf, "shape")
        }

    def _make(self, seed: int) -> Any:
        """A list of positional arguments, or a dict of those by keyword."""
        made = self.inputs(seed, **self._point) if self.inputs else ()
        if isinstance(made, Mapping):
            return dict(made)
        return list(made) if isinstance(made, list | tuple) and not isinstance(made, Marked) else [made]

    def values_in(self, result: object, floats_are_double: bool) -> dict[str, Value]:
        return {name: value_of(leaf, floats_are_double) for name, leaf in leaves("result", result)}

    def context(self, device: str | None) -> _native.Context:
        return callers_stream({**self._options, "device": device or self._options.get("device")})


def _unmarked(marked: list[Any] | dict[str, Any]) -> Any:
    return replaced("args", marked, lambda _, leaf: leaf.value if isinstance(leaf, Marked) else leaf)


def _drawn(marked: list[Any] | dict[str, Any]) -> Drawn:
    arguments = _unmarked(marked)
    if isinstance(arguments, dict):
        return (), arguments, _tensors_in(arguments)
    return tuple(arguments), None, _tensors_in(arguments)


def is_tensor(value: object) -> bool:
    return is_numpy(value, "ndarray") or hasattr(value, "__dlpack__")


def _tensors_in(arguments: object) -> dict[str, Value]:
    """Other arguments cannot be changed, or cannot be seen to."""
    return {name: value_of(leaf, True) for name, leaf in leaves("args", arguments) if is_tensor(leaf)}


def value_of(value: Any, floats_are_double: bool) -> Value:
    if is_numpy(value, "ndarray") or is_numpy(value, "generic"):
        return _of_array(value)
    if hasattr(value, "__dlpack__"):
        return _of_tensor(value)
    if isinstance(value, numbers.Integral):
        return _of_number("i64", ctypes.c_int64(int(value)))
    if isinstance(value, numbers.Real) and floats_are_double:
        return _of_number("f64", ctypes.c_double(float(value)))
    if isinstance(value, numbers.Real):
        return _of_number("f32", ctypes.c_float(float(value)))
    return f"a {type(value).__name__}"


def _of_array(value: Any) -> Value:
    import numpy

    # A subclass could put off its work until it is read.
    array = numpy.asarray(value)
    strides = in_elements(array.shape, array.strides, array.itemsize or 1)
    if strides is None or not (array.dtype.isnative and array.flags.aligned):
        return _of_array(array.astype(array.dtype.newbyteorder("="), order="C"))
    address = array.__array_interface__["data"][0]
    return _native.Tensor(open_device("cpu"), (array.dtype.name, array.shape, strides), address, array)


def _of_tensor(value: Any) -> Value:
    # PyTorch exports no tensor that records gradients.
    tensor = value.detach() if getattr(value, "requires_grad", False) else value
    gpu = gpu_of(tensor)
    with selecting(gpu):
        capsule = tensor.__dlpack__()
    dtype, dims, given_strides, address = _native.read_dlpack(capsule)
    strides = in_elements(dims, given_strides, 1)
    if strides is None:
        return "a tensor with a negative stride"
    return _native.Tensor(open_device(gpu or "cpu"), (dtype, dims, strides), address, capsule)


def _of_number(dtype: str, number: Any) -> Value:
    return _native.Tensor(open_device("cpu"), (dtype, (), []), ctypes.addressof(number), number)
