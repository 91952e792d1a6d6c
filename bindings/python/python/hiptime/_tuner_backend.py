"""hiptime as a back end of Kernel Tuner."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy
from kernel_tuner.backends.backend import GPUBackend
from kernel_tuner.observers.observer import BenchmarkObserver

from . import _native
from ._arguments import plain_argument
from ._devices import open_device
from ._errors import DeviceError, InputError, MismatchError
from ._options import native_options
from ._results import measurement_from
from ._timing import warn_of

# Launches that are refused for these reasons are the configuration's fault, and not the caller's.
_TOO_LARGE = ("the block is too large", "too much shared memory", "the grid is too large", "OutOfResources")


class _Stopwatch(BenchmarkObserver):  # type: ignore[misc]
    """Gives Kernel Tuner its `time` and `times`."""

    def get_results(self) -> dict[str, Any]:
        times = self.dev.time_last_launch()
        return {"time": sum(times) / len(times), "times": times}


class Backend(GPUBackend):  # type: ignore[misc]
    """Kernels run in this process, as they do under Kernel Tuner's own back ends."""

    device_name = "auto"

    def __init__(
        self,
        device: int = 0,
        iterations: int = 7,
        compiler_options: Sequence[str] | None = None,
        observers: Sequence[Any] | None = None,
    ) -> None:
        self._ctx = open_device(self.device_name)
        self._iterations = iterations
        self._flags = list(compiler_options or [])
        self._shared_bytes = 0
        self._is_observed = bool(observers)
        self._is_in_span = False
        self._stop: _native.Event | None = None

        info = json.loads(self._ctx.info)
        self.name = f"{info['name']} (CPU timings, not a GPU's)" if info["backend"] == "cpu" else info["name"]
        self._target = info["target"]
        self.max_threads = info["max_block"]
        self.units = {"time": "ms"}
        self.env = {
            "device_name": self.name,
            "device_properties": info,
            "iterations": iterations,
            "compiler_options": compiler_options,
            "hiptime_version": _native.VERSION,
        }
        self.observers = [*(observers or []), _Stopwatch()]
        for observer in self.observers:
            kinds = {kind.__name__ for kind in type(observer).__mro__}
            if any(kind.endswith("RuntimeObserver") for kind in kinds):
                raise InputError(
                    f"{type(observer).__name__} needs another back end's events; hiptime gives `time` itself"
                )
            if "RegisterObserver" in kinds and info["backend"] != "hip":
                raise InputError(
                    f"RegisterObserver needs the register counts of an AMD GPU, and the device is {self.device_name}"
                )
            observer.register_device(self)

    def ready_argument_list(self, arguments: Sequence[Any]) -> list[_native.Buffer | _native.Argument]:
        return [self._ready(argument) for argument in arguments]

    def _ready(self, argument: Any) -> _native.Buffer | _native.Argument:
        if isinstance(argument, numpy.ndarray):
            return _native.Buffer(self._ctx, argument.tobytes(order="A"))
        if (plain := plain_argument(argument)) is None:
            raise TypeError(f"a {type(argument).__name__} cannot be an argument here; give a NumPy array or scalar")
        return plain

    def compile(self, kernel_instance: Any) -> _native.Kernel:
        # Kernel Tuner writes a kernel's other files to the working directory.
        code = _native.Code.source(kernel_instance.kernel_string).with_options([], [os.getcwd()], self._flags)
        self._kernel = _native.Kernel(self._ctx, code, kernel_instance.name)
        self._compiled = code, kernel_instance.name
        return self._kernel

    @property
    def num_regs(self) -> int:
        """For RegisterObserver."""
        code, name = self._compiled
        return int(json.loads(code.inspect(json.dumps({"arch": self._target, "entries": [name]}), None, 0))[0]["vgprs"])

    def run_kernel(
        self,
        func: _native.Kernel,
        gpu_args: Sequence[_native.Buffer | _native.Argument],
        threads: Sequence[int],
        grid: Sequence[int],
        stream: object = None,
    ) -> None:
        self._launch = func.bind([*map(int, grid)], [*map(int, threads)], self._shared_bytes, gpu_args)
        # Kernel Tuner's own timed launches serve only the caller's observers: the figure comes from hiptime's.
        if self._is_observed or not self._is_in_span:
            with _skippable():
                self._launch()

    def time_last_launch(self) -> list[float]:
        """One sample for each iteration, in milliseconds."""
        options = native_options({"method": "event-list", "n": self._iterations})
        with _skippable():
            measured = measurement_from(_native.measure_call(self._ctx, "kernel", self._launch, options))
        warn_of(measured)
        return [micros / 1e3 for micros in measured.samples_us]

    def start_event(self) -> None:
        self._is_in_span = True

    def stop_event(self) -> None:
        self._is_in_span = False
        self._stop = _native.Event(self._ctx) if self._is_observed else None

    def kernel_finished(self) -> bool:
        return self._stop is None or self._stop.is_done()

    def synchronize(self) -> None:
        self._ctx.synchronize()

    def memset(self, allocation: _native.Buffer, value: int, size: int) -> None:
        allocation.write(bytes([value]) * size)

    def memcpy_dtoh(self, dest: Any, src: _native.Buffer) -> None:
        dest[...] = numpy.frombuffer(src.read(), dest.dtype).reshape(dest.shape, order="F" if dest.flags.fnc else "C")

    def memcpy_htod(self, dest: _native.Buffer, src: Any) -> None:
        dest.write(src.tobytes(order="A"))

    def copy_constant_memory_args(self, cmem_args: Mapping[str, Any]) -> None:
        for name, values in cmem_args.items():
            self.memcpy_htod(self._kernel.variable(name), values)

    def copy_shared_memory_args(self, smem_args: Mapping[str, int]) -> None:
        self._shared_bytes = int(smem_args["size"])

    def copy_texture_memory_args(self, texmem_args: object) -> None:
        raise InputError("hiptime has no textures; pass the data as an argument")

    def set_sm_percentage(self, percentage: float) -> None:
        raise InputError("hiptime cannot run on a part of a GPU; leave out the param cuda_sm_percentage")


@contextmanager
def _skippable() -> Iterator[None]:
    """Kernel Tuner skips a configuration, and goes on, only on certain words in the error."""
    try:
        yield
    except (MismatchError, DeviceError) as error:
        if any(reason in str(error) for reason in _TOO_LARGE):
            raise type(error)(f"OUT_OF_RESOURCES: {error}") from error
        raise
