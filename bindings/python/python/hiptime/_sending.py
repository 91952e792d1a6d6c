"""Sends functions, with all that they use, to another Python process."""

from __future__ import annotations

import contextlib
import ctypes
import importlib.abc
import importlib.machinery
import importlib.util
import io
import os
import pickle
import pkgutil
import sys
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any

import cloudpickle

from ._errors import InputError
from ._sources import INSTALLED

_SLOW_TO_IMPORT = ("numpy", "torch", "triton")
_WITH_PRECISION = (
    "backends",
    "backends.cuda.matmul",
    "backends.cudnn.conv",
    "backends.cudnn.rnn",
    "backends.mkldnn.matmul",
)
_JIT_SETTINGS = ("do_not_specialize", "do_not_specialize_on_alignment", "debug", "noinline")


def _load_extension(name: str, path: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType) and sys.modules.get(value.__name__) is not value:
            # As `torch.utils.cpp_extension.load_inline` gives it.
            path = getattr(value, "__file__", None) or ""
            if path.endswith(tuple(importlib.machinery.EXTENSION_SUFFIXES)):
                return _load_extension, (value.__name__, path)
        if isinstance(value, ModuleType) and type(value) is not ModuleType and value.__name__.startswith("torch."):
            # Such as `torch.ops.aten` and `torch.backends.cudnn`, which only pose as modules.
            return pkgutil.resolve_name, (value.__name__.replace(".", ":", 1),)
        if isinstance(value, ctypes.CDLL):
            return type(value), (value._name,)
        jit = sys.modules.get("triton.runtime.jit")
        if jit and isinstance(value, jit.JITFunction):
            return partial(value.__class__, **{name: getattr(value, name) for name in _JIT_SETTINGS}), (value.fn,)
        return super().reducer_override(value)


def _dumps(value: object) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()


def pickled(function: object, name: str) -> bytes:
    """Its own module goes by value if it can, so that it has that module's globals as they are now, and to itself."""
    module = sys.modules.get(getattr(function, "__module__", None) or "")
    is_by_name = module is not None and module.__name__ not in cloudpickle.list_registry_pickle_by_value()
    if module and is_by_name and not (getattr(module, "__file__", None) or "").startswith(INSTALLED):
        cloudpickle.register_pickle_by_value(module)
        try:
            return _dumps(function)
        except (pickle.PicklingError, TypeError, ValueError):
            pass
        finally:
            cloudpickle.unregister_pickle_by_value(module)
    try:
        return _dumps(function)
    except Exception as error:
        raise InputError(
            f"{name} cannot be sent to a worker process ({type(error).__name__}: {error}); "
            "make that object inside it, or give isolate=False to run it in this process"
        ) from error


@dataclass
class Surroundings(importlib.abc.MetaPathFinder):
    """What another interpreter needs, to import and compute as this one does."""

    path: list[str]
    files: dict[str, str]
    imported: list[str]
    torch_settings: dict[str, Any] | None

    @staticmethod
    def here() -> Surroundings:
        specs = {name: getattr(module, "__dict__", {}).get("__spec__") for name, module in [*sys.modules.items()]}
        files = {name: spec.origin for name, spec in specs.items() if spec and getattr(spec, "has_location", False)}
        imported = [name for name in _SLOW_TO_IMPORT if name in files]
        settings = _torch_settings(sys.modules["torch"]) if "torch" in imported else None
        return Surroundings([*map(os.path.abspath, sys.path)], files, imported, settings)

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        """Finds a module that was loaded from a path of its own."""
        return importlib.util.spec_from_file_location(name, self.files[name]) if name in self.files else None

    def import_all(self) -> None:
        """It starts no GPU, so the process may fork afterwards."""
        sys.path[:] = self.path
        sys.meta_path.append(self)
        for name in self.imported:
            importlib.import_module(name)

    def set_up(self) -> None:
        if (settings := self.torch_settings) is None:
            return
        torch = sys.modules["torch"]
        torch.set_default_dtype(getattr(torch, settings["dtype"]))
        torch.set_grad_enabled(settings["records_gradients"])
        torch.set_num_threads(settings["threads"])
        if (precision := settings["older"].get("matmul")) is not None:
            torch.set_float32_matmul_precision(precision)
        if (allows_tf32 := settings["older"].get("cudnn")) is not None:
            torch.backends.cudnn.allow_tf32 = allows_tf32
        for name, precision in settings["precisions"].items():
            pkgutil.resolve_name(f"torch:{name}").fp32_precision = precision
        for kind, dtype in settings["autocast"].items():
            torch.autocast(kind, dtype).__enter__()
        if settings["default_device"] != "cpu":
            torch.set_default_device(settings["default_device"])
        if settings["gpu"] is not None:
            torch.cuda.set_device(settings["gpu"])


def _torch_settings(torch: Any) -> dict[str, Any]:
    precisions = {}
    for name in _WITH_PRECISION:
        with contextlib.suppress(AttributeError):
            precisions[name] = pkgutil.resolve_name(f"torch:{name}").fp32_precision
    older = {}
    for name, read in (
        ("matmul", torch.get_float32_matmul_precision),
        ("cudnn", lambda: torch.backends.cudnn.allow_tf32),
    ):
        # PyTorch refuses to tell these once the newer settings disagree with them.
        with contextlib.suppress(RuntimeError):
            older[name] = read()
    return {
        "dtype": str(torch.get_default_dtype()).removeprefix("torch."),
        "records_gradients": torch.is_grad_enabled(),
        "threads": torch.get_num_threads(),
        "precisions": precisions,
        "older": older,
        "autocast": {
            kind: torch.get_autocast_dtype(kind) for kind in ("cpu", "cuda") if torch.is_autocast_enabled(kind)
        },
        "default_device": str(torch.get_default_device()),
        "gpu": torch.cuda.current_device() if torch.cuda.is_initialized() else None,
    }
