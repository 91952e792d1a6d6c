"""A driver for Triton on hiptime's own device, and tensors for it, so that its decorators run with no PyTorch."""

import ctypes
import json

import numpy as np
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase
from triton.runtime import driver

from hiptime import _native
from hiptime._devices import on_stream, open_device

DLPACK_ROCM = 10


class Tensor:
    def __init__(self, array):
        self.shape, self.dtype = array.shape, array.dtype
        self.buffer = _native.Buffer(on_stream(open_device()), array.tobytes())
        # It only describes the device's memory, and is never read.
        memory = (ctypes.c_byte * array.nbytes).from_address(self.buffer.address)
        self._described = np.frombuffer(memory, array.dtype).reshape(array.shape)

    def numpy(self):
        return np.frombuffer(self.buffer.read(), self.dtype).reshape(self.shape)

    def data_ptr(self):
        return self.buffer.address

    def zero_(self):
        self.buffer.write(bytes(self._described.nbytes))

    def clone(self):
        return Tensor(self.numpy())

    def copy_(self, other):
        self.buffer.write(other.buffer.read())

    def __dlpack__(self):
        return self._described.__dlpack__()

    def __dlpack_device__(self):
        return DLPACK_ROCM, 0


class Launcher:
    def __init__(self, source, metadata):
        self.kinds, self.metadata = list(source.signature.values()), metadata

    def __call__(self, x, y, z, stream, kernel, packed, launch_metadata, enter, leave, *values):
        arguments = [
            value.buffer if kind.startswith("*") else _native.Argument(f"{kind}={value}")
            for kind, value in zip(self.kinds, values, strict=True)
            if kind != "constexpr"
        ]
        no_scratch = [_native.Argument("null")] * 2
        block = (self.metadata.num_warps * self.metadata.warp_size, 1, 1)
        kernel.bind((x, y, z), block, self.metadata.shared, arguments + no_scratch)()


class Driver(DriverBase):
    launcher_cls = Launcher

    def __init__(self):
        self.utils = self
        self.ctx = on_stream(open_device())
        self.arch = json.loads(self.ctx.info)["arch"]

    @classmethod
    def activate(cls):
        driver.set_active(cls())

    def load_binary(self, name, binary, shared, device):
        kernel = _native.Kernel(self.ctx, _native.Code.compiled(binary), name)
        return kernel, kernel, 0, 0, 1024

    def unload_module(self, module):
        pass

    def get_device_properties(self, device):
        return {"max_shared_mem": 65536}

    def get_current_target(self):
        return GPUTarget("hip", self.arch, 64 if self.arch.startswith("gfx9") else 32)

    def get_current_device(self):
        return 0

    def get_current_stream(self, device):
        return 0

    def get_benchmarker(self):
        raise AssertionError("Triton's own timer was asked for")

    is_active = map_python_to_cpp_type = get_active_torch_device = None
