"""Which device and stream a call runs on."""

import functools
import json
import os
import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from . import _native
from ._errors import InputError

# The same attribute of a pointer in HIP and in CUDA.
_DEVICE_ORDINAL = 9


def _torch_with_gpu() -> Any:
    """PyTorch, if the program has imported it and it sees a GPU."""
    torch = sys.modules.get("torch")
    return torch if hasattr(torch, "cuda") and torch is not None and torch.cuda.is_available() else None


def _backend_of(torch: Any) -> str:
    # PyTorch for ROCm calls its GPUs "cuda" too.
    return "hip" if getattr(torch.version, "hip", None) else "cuda"


# Runtimes and compilers may come in wheels.
_native.set_package_folders([folder for folder in sys.path if os.path.isabs(folder)])

_open = functools.cache(_native.Context)


def open_device(device: str | None = None) -> _native.Context:
    """The device, on hiptime's own stream: by default HIPTIME_DEVICE, else PyTorch's current one, else the first."""
    if device is not None and not isinstance(device, str):
        raise TypeError(f"device is {device!r}; write 'hip:0', 'cuda:0' or 'cpu'")
    if device is None or device == "auto":
        device = os.environ.get("HIPTIME_DEVICE") or "auto"
    if device == "auto" and (torch := _torch_with_gpu()):
        device = f"{_backend_of(torch)}:{torch.cuda.current_device()}"
    return _open(device)


def selecting(gpu: str | None) -> AbstractContextManager[object]:
    """Makes a GPU PyTorch's current one, the only one whose tensors it exports."""
    torch = _torch_with_gpu() if gpu else None
    return torch.cuda.device(int(gpu.partition(":")[2])) if torch and gpu else nullcontext()


def gpu_holding(address: int, ctx: _native.Context) -> str | None:
    """Asks the runtime of a GPU which of its GPUs has this memory."""
    import ctypes

    backend, ordinal = ctx.device.partition(":")[0], ctypes.c_int()
    runtime = ctypes.CDLL(json.loads(ctx.info)["library"])
    ask = runtime.hipPointerGetAttribute if backend == "hip" else runtime.cuPointerGetAttribute
    if ask(ctypes.byref(ordinal), _DEVICE_ORDINAL, ctypes.c_uint64(address)) == 0 and ordinal.value >= 0:
        return f"{backend}:{ordinal.value}"
    if backend == "hip":
        # The caller's framework would find the error.
        runtime.hipGetLastError()
    return None


def _stream_handle(stream: Any) -> int:
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int) or handle < 0:
        raise InputError(f"stream is {stream!r}; give a stream of PyTorch or CuPy, or its address")
    return handle


def _current_handle(ctx: _native.Context) -> int:
    backend, _, index = ctx.device.partition(":")
    torch = _torch_with_gpu() if index else None
    return int(torch.cuda.current_stream(int(index)).cuda_stream) if torch and _backend_of(torch) == backend else 0


def on_stream(ctx: _native.Context, stream: Any = None) -> _native.Context:
    """Where the caller's own launches go: `stream`, else PyTorch's current stream, else the default stream."""
    handle = _current_handle(ctx) if stream is None else _stream_handle(stream)
    # The cpu back end has no default stream, so hiptime's own serves as one.
    return ctx if handle == 0 and ctx.device == "cpu" else ctx.on_stream(handle)


def on_capturable_stream(ctx: _native.Context, stream: Any = None) -> _native.Context:
    """Like `on_stream`, with hiptime's own stream for the default one, on which no graph can be captured."""
    return ctx if stream is None and _current_handle(ctx) == 0 else on_stream(ctx, stream)


def devices() -> list[dict[str, Any]]:
    """Every device here, GPUs first."""
    found: list[dict[str, Any]] = json.loads(_native.devices())
    return found


def spin(seconds: float, *, device: str | None = None, stream: Any = None) -> None:
    """Queues a kernel that takes this long by the device's own clock: a known quantity to try a timer on."""
    on_stream(open_device(device), stream).spin(seconds)


def synchronize(device: str | None = None) -> None:
    """Waits for all of the device's streams."""
    open_device(device).synchronize()
