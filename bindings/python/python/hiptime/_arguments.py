"""Strings, numbers, arrays and tensors as a workload's arguments."""

import contextlib
import os
import sys
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _native
from ._devices import devices, gpu_holding, open_device, selecting
from ._errors import InputError

# DLPack's device types: plain, pinned for CUDA and pinned for ROCm; then CUDA, ROCm and CUDA's managed memory.
_HOST_MEMORY = {1, 3, 11}
_GPU_BACKENDS = {2: "cuda", 10: "hip", 13: "cuda"}


class Marked(NamedTuple):
    """An argument with a role."""

    value: Any
    role: str


class Struct(NamedTuple):
    """A struct by value."""

    fields: tuple[Any, ...]


def struct(*fields: Any) -> Struct:
    """A struct or an array by value, laid out as C++ does. An array or a tensor among its fields is a pointer."""
    return Struct(fields)


def out(buffer: Any) -> Marked:
    """Marks an array or a tensor as an output, as `:out` does in text."""
    return Marked(buffer, "out")


def reset(buffer: Any) -> Marked:
    """Has an array refilled before every launch, as `:reset` does in text."""
    return Marked(buffer, "reset")


def scratch(buffer: Any) -> Marked:
    """Marks an array or a tensor as a workspace, whose contents are never checked, as `:scratch` does in text."""
    return Marked(buffer, "scratch")


def fixed(buffer: Any) -> Marked:
    """Keeps a strict check from giving an array or a tensor values of another range, as `:fixed` does in text."""
    return Marked(buffer, "fixed")


def is_numpy(value: object, kind: str) -> bool:
    # Without the module there are no arrays, and a worker starts faster for not importing it.
    return "numpy" in sys.modules and isinstance(value, getattr(sys.modules["numpy"], kind))


def gpu_of(value: Any) -> str | None:
    """The GPU that a tensor is on."""
    if isinstance(value, Marked):
        return gpu_of(value.value)
    if isinstance(value, Struct):
        return next(filter(None, map(gpu_of, value.fields)), None)
    if not hasattr(value, "__dlpack_device__"):
        if not hasattr(value, "__cuda_array_interface__") or (ctx := open_device()).device == "cpu":
            return None
        return gpu_holding(value.__cuda_array_interface__["data"][0], ctx)
    kind, index = value.__dlpack_device__()
    if kind not in _HOST_MEMORY and kind not in _GPU_BACKENDS:
        raise InputError(f"the tensor is on DLPack's device type {int(kind)}; move it to a GPU or to the host")
    return None if kind in _HOST_MEMORY else f"{_GPU_BACKENDS[kind]}:{index}"


def plain_argument(value: Any) -> _native.Argument | None:
    """An argument that is passed by value, or None if `value` is not one."""
    if value is None:
        return _native.Argument("null")
    if is_numpy(value, "void"):
        return _native.Argument(f"bytes={value.tobytes().hex()}")
    if isinstance(value, bytes):
        return _native.Argument(f"bytes={value.hex()}")
    if is_numpy(value, "generic"):
        return _native.Argument(f"{value.dtype.name}={value.item()}")
    if isinstance(value, bool):
        return _native.Argument(f"bool={value}")
    if isinstance(value, int):
        return _native.Argument(f"{'i32' if -(2**31) <= value < 2**31 else 'i64'}={value:d}")
    if isinstance(value, complex):
        return _native.Argument(f"complex64={value!r}")
    return _native.Argument(f"f32={value!r}") if isinstance(value, float) else None


def _row_major(dims: Sequence[int]) -> list[int]:
    strides = [1] * len(dims)
    for axis in reversed(range(len(dims) - 1)):
        strides[axis] = strides[axis + 1] * dims[axis + 1]
    return strides


def in_elements(dims: Sequence[int], strides: Sequence[int] | None, unit: int) -> list[int] | None:
    """Strides in elements, or None if a buffer cannot have them."""
    if strides is None:
        return _row_major(dims)
    # Producers put anything in the stride of a dimension of 1.
    used = [
        stride if dim > 1 else usual * unit for dim, stride, usual in zip(dims, strides, _row_major(dims), strict=True)
    ]
    return [stride // unit for stride in used] if all(stride >= 0 and stride % unit == 0 for stride in used) else None


class Binder:
    """Converts arguments for one run, and holds the tensors whose memory the run uses.

    `device` is where the run is, or None if it is on other machines.
    """

    def __init__(self, device: str | None) -> None:
        self.device = device
        self.tensors: list[object] = []
        self.last_address = 0
        self.lent: dict[int, object] = {}
        # Whether the caller's code may run between one argument and the next.
        self.arrays_may_change = True
        self._copies: dict[object, tuple[weakref.ref[object], _native.Argument]] = {}

    def argument(self, value: Any) -> _native.Argument:
        if isinstance(value, Marked):
            return self._marked(value)
        if isinstance(value, Struct):
            return _native.Argument.structure([*map(self.argument, value.fields)])
        if isinstance(value, str | os.PathLike):
            return _native.Argument(os.fspath(value))
        if is_numpy(value, "ndarray"):
            return self._copy_of(value)
        if (plain := plain_argument(value)) is not None:
            return plain
        # PyTorch exports no tensor that records gradients.
        tensor = value.detach() if getattr(value, "requires_grad", False) else value
        if hasattr(tensor, "__dlpack__"):
            return self._from_dlpack(tensor)
        if hasattr(tensor, "__cuda_array_interface__"):
            return self._from_array_interface(tensor)
        raise TypeError(
            f"a {type(value).__name__} cannot be an argument; give text like 'f32:1024', a number, an array or a tensor"
        )

    def expectation(self, value: Any) -> _native.Argument:
        return self.argument(value.copy(order="C") if is_numpy(value, "ndarray") else value)

    def _copy_of(self, array: Any) -> _native.Argument:
        """Keeps the strides where it can, since the layout is part of what is timed."""
        import numpy

        if array.size == 0:
            raise InputError(f"the array of shape {array.shape} is empty; each dimension must be at least 1")
        if array.dtype.name == "float8_e4m3":
            raise InputError("float8_e4m3 has infinities, and a GPU's type has none; convert it to float8_e4m3fn")
        if array.dtype.names:
            array = numpy.frombuffer(array.tobytes(), numpy.uint8)
        if not array.dtype.isnative:
            array = array.astype(array.dtype.newbyteorder("="))
        strides = in_elements(array.shape, array.strides, array.itemsize or 1)
        if strides is None:
            return _native.Argument.copy_of((array.dtype.name, array.shape, _row_major(array.shape)), array.tobytes())
        return self._copy_at(array, array.dtype.name, array.shape, strides, array.ctypes.data)

    def _copy_at(
        self, owner: object, dtype: str, dims: Sequence[int], strides: list[int], address: int
    ) -> _native.Argument:
        """One copy serves all programs that are given the same memory, for as long as that has the same values."""
        key = (address, dtype, tuple(dims), tuple(strides))
        self._copies = {known: entry for known, entry in self._copies.items() if entry[0]() is not None}
        if key in self._copies and (not self.arrays_may_change or self._copies[key][1].is_copy_of(address)):
            return self._copies[key][1]
        copy = _native.Argument.copy_at((dtype, dims, strides), address)
        with contextlib.suppress(TypeError):
            self._copies[key] = weakref.ref(owner), copy
        return copy

    def _marked(self, marked: Marked) -> _native.Argument:
        argument = self.argument(marked.value)
        roles = {"out": argument.out, "reset": argument.reset, "scratch": argument.scratch, "fixed": argument.fixed}
        return roles[marked.role]()

    def _from_dlpack(self, tensor: Any) -> _native.Argument:
        gpu = gpu_of(tensor)
        if gpu is not None and self.device not in (gpu, None):
            raise InputError(f"a tensor is on {gpu}, and the run is on {self.device}; put them on one device")
        with selecting(gpu):
            capsule = tensor.__dlpack__()
        dtype, dims, given_strides, address = _native.read_dlpack(capsule)
        strides = in_elements(dims, given_strides, 1)
        if gpu is not None or self.device == "cpu":
            self.lent[address] = tensor
            return self._adopt(capsule, dtype, dims, strides, address)
        if strides is not None and address:
            return self._copy_at(tensor, dtype, dims, strides, address)
        import numpy

        return self._copy_of(numpy.from_dlpack(tensor))

    def _from_array_interface(self, tensor: Any) -> _native.Argument:
        import numpy

        # The interface does not say where the memory is. With no GPU in the machine it can only be the host's.
        if self.device == "cpu" and len(devices()) > 1:
            raise InputError("a tensor is on a GPU, and the run is on cpu; put them on one device")
        interface = tensor.__cuda_array_interface__
        address = interface["data"][0]
        if address and self.device not in ("cpu", None):
            gpu = gpu_holding(address, open_device(self.device))
            if gpu != self.device:
                place = gpu or "no GPU that this runtime knows"
                raise InputError(f"a tensor is on {place}, and the run is on {self.device}; put them on one device")
        dtype, dims = numpy.dtype(interface["typestr"]), interface["shape"]
        if interface.get("mask") is not None or not dtype.isnative:
            raise InputError("the tensor is masked or big-endian; give a plain one")
        strides = in_elements(dims, interface.get("strides"), dtype.itemsize)
        self.lent[address] = tensor
        return self._adopt(tensor, dtype.name, dims, strides, address)

    def _adopt(
        self, owner: object, dtype: str, dims: Sequence[int], strides: list[int] | None, address: int
    ) -> _native.Argument:
        if self.device is None:
            raise InputError("a device tensor cannot go to another machine; give a NumPy array or text")
        if strides is None:
            raise InputError("the tensor has a negative or unaligned stride; give a contiguous copy")
        if not address:
            raise InputError("the tensor has no memory; it is empty, or only a description")
        self.tensors.append(owner)
        self.last_address = address
        return _native.Argument.adopt((dtype, dims, strides), address)
