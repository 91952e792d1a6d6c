"""An autotuned Triton kernel as it is: its configs, its key and its hooks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ._arguments import Marked, gpu_of, is_numpy, reset
from ._errors import InputError
from ._programs import Program
from ._triton_kernels import TritonCall, autotuner_of, layers


class AutotunedCall:
    def __init__(self, call: TritonCall) -> None:
        self.tuner = autotuner_of(call.kernel)
        if self.tuner is None:
            raise InputError("the kernel has no configs of its own; put it under @triton.autotune, or give a space")
        outer = layers(call.kernel)[: layers(call.kernel).index(self.tuner)]
        self.call = call._replace(kernel=self.tuner, keywords=call.with_heuristics(outer))
        self.arguments = self.call.named_arguments()
        self.keywords = {name: self.arguments[name] for name in self.call.keywords}
        self.tuner.nargs = {name: value for name, value in self.arguments.items() if name not in self.keywords}
        try:
            self.configs = list(self.tuner.prune_configs({"grid": call.grid, "warmup": False, **self.keywords}))
        finally:
            self.tuner.nargs = None
        if taken := self.keywords.keys() & {name for config in self.configs for name in config.all_kwargs()}:
            raise InputError(f"{', '.join(sorted(taken))} is both given and in a config; leave it out")

    def problem(self) -> dict[str, Any]:
        """The arguments of its key, and the types of its buffers."""
        values = {name: self.arguments[name] for name in self.tuner.keys if name in self.arguments}
        buffers = [value for value in self.arguments.values() if hasattr(value, "dtype") or isinstance(value, str)]
        types = [value.partition(":")[0] if isinstance(value, str) else str(value.dtype) for value in buffers]
        return {**values, "dtypes": " ".join(types)}

    def needs_tritons_launches(self) -> bool:
        """A hook is Python's code on real tensors, and only Triton's own launch runs it."""
        tuner = self.tuner
        has_hooks = tuner.user_defined_pre_hook or tuner.user_defined_post_hook or any(c.pre_hook for c in self.configs)
        is_on_gpu = any(map(gpu_of, self.arguments.values()))
        if has_hooks and any(isinstance(value, str) or is_numpy(value, "ndarray") for value in self.arguments.values()):
            raise InputError("the kernel has hooks, which need its buffers as tensors on the GPU")
        return bool(has_hooks or (is_on_gpu and (tuner.reset_to_zero or tuner.restore_value)))

    def program(self, config: Mapping[str, Any]) -> Program:
        args = [self._marked(name, value) for name, value in zip(self.tuner.arg_names, self.call.args, strict=False)]
        keywords = {name: self._marked(name, value) for name, value in self.call.keywords.items()}
        return Program.triton(self.tuner, *args, grid=self.call.grid, arch=self.call.arch, **keywords, **config)

    def _marked(self, name: str, value: Any) -> Any:
        if value is None or name not in (*self.tuner.reset_to_zero, *self.tuner.restore_value):
            return value
        return reset(_zeroed(value) if name in self.tuner.reset_to_zero else value)


def _zeroed(buffer: Any) -> Any:
    if isinstance(buffer, Marked):
        return buffer._replace(value=_zeroed(buffer.value))
    if isinstance(buffer, str):
        return buffer if "zeros" in buffer.split(":") else f"{buffer}:zeros"
    import numpy

    return numpy.zeros_like(buffer)
