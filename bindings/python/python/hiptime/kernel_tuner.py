"""Kernel Tuner, compiling and timing through hiptime."""

from __future__ import annotations

import inspect
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ._devices import open_device
from ._errors import InputError

try:
    import kernel_tuner
    import kernel_tuner.backends.hip
    import kernel_tuner.interface
except ImportError as missing:
    raise ImportError("hiptime.kernel_tuner needs Kernel Tuner; install hiptime[kernel-tuner]") from missing

from ._tuner_backend import Backend

__all__ = ["run_kernel", "tune_kernel"]

# Kernel Tuner has no registry of back ends, so ours takes the place of its HIP one for the length of a call.
_replacing = threading.RLock()
# A script may put ours in its place.
_tune_kernel = kernel_tuner.interface.tune_kernel
_run_kernel = kernel_tuner.interface.run_kernel


def _device_name(device: int | str | None) -> str:
    if device is None or isinstance(device, str):
        return open_device(device).device
    return open_device(f"{open_device().device.partition(':')[0]}:{device}").device


def _with_hip_files(source: Any) -> Any:
    """Kernel Tuner would take the name of a .hip file for source text."""
    if isinstance(source, list):
        return [*map(_with_hip_files, source[:1]), *source[1:]]
    return Path(source) if isinstance(source, str) and "\n" not in source and source.endswith(".hip") else source


def _through_hiptime(function: Callable[..., Any], given: dict[str, Any]) -> Any:
    if (given.get("lang") or "HIP").upper() not in ("HIP", "CUDA"):
        raise InputError(f"lang is {given['lang']!r}, and hiptime compiles HIP; leave it out")
    given["kernel_source"] = _with_hip_files(given["kernel_source"])
    name = _device_name(given.get("device"))

    class OnDevice(Backend):
        device_name = name

    hip = kernel_tuner.backends.hip
    with _replacing:
        original, hip.HipFunctions = hip.HipFunctions, OnDevice
        try:
            index = int(name.partition(":")[2] or 0)
            return function(**{**given, "lang": "HIP", "device": index})
        finally:
            hip.HipFunctions = original


def tune_kernel(*args: Any, **kwargs: Any) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """`kernel_tuner.tune_kernel`, with its arguments and its results. `device` may also be a name, like "cpu"."""
    given = inspect.signature(_tune_kernel).bind(*args, **kwargs).arguments
    if given.get("parallel") or (given.get("parallel") is None and os.environ.get("KERNEL_TUNER_PARALLEL")):
        raise InputError("Kernel Tuner's parallel runner cannot use hiptime; see hiptime.tune(executor='ray')")
    results, environment = _through_hiptime(_tune_kernel, given)
    return results, environment


def run_kernel(*args: Any, **kwargs: Any) -> list[Any]:
    """`kernel_tuner.run_kernel`: one launch, and each argument as it then is."""
    return list(_through_hiptime(_run_kernel, inspect.signature(_run_kernel).bind(*args, **kwargs).arguments))
