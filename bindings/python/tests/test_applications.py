import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import need_hipcc, standin

import hiptime

KERNEL = '#include <hip/hip_runtime.h>\nextern "C" __global__ void fill(float *y, int n) { y[threadIdx.x] = n; }'
APPLICATION = """
import ctypes as c, multiprocessing
hip = c.CDLL("./libamdhip64.so.6")

def launch(times):
    image = open("fill.co", "rb").read()
    module, fill, y, n = c.c_void_p(), c.c_void_p(), c.c_void_p(), c.c_int(7)
    hip.hipModuleLoadData(c.byref(module), image)
    hip.hipModuleGetFunction(c.byref(fill), module, b"fill")
    hip.hipMalloc(c.byref(y), c.c_size_t(256))
    arguments = (c.c_void_p * 2)(c.addressof(y), c.addressof(n))
    for _ in range(times):
        assert hip.hipModuleLaunchKernel(fill, 1, 1, 1, 64, 1, 1, 0, None, arguments, None) == 0
    hip.hipDeviceSynchronize()

launch(2)
child = multiprocessing.get_context("fork").Process(target=launch, args=(3,))
child.start()
child.join()
"""
COMMAND = [sys.executable, "-c", APPLICATION]


@pytest.fixture(autouse=True)
def application():
    need_hipcc()
    shutil.copy(standin(), "libamdhip64.so.6")
    Path("fill.hip").write_text(KERNEL)
    flags = ["-c", "--cuda-device-only", "--no-gpu-bundle-output", "--offload-arch=gfx90a"]
    subprocess.run(["hipcc", *flags, "fill.hip", "-o", "fill.co"], check=True, capture_output=True)


def test_a_python_program_and_its_forked_child_are_traced_by_the_library_and_by_the_command():
    report = hiptime.trace(COMMAND, chrome="timeline.json", env={**os.environ, "HIPTIME_STANDIN_LAUNCH_US": "25"})
    assert [(result.name, result.launches, result.time_us) for result in report.results] == [("fill", 5, 25.0)]
    assert report.application["exit_code"] == 0 and report.to_records()[0]["block"] == "64"
    assert len({event["pid"] for event in json.loads(Path("timeline.json").read_text())["traceEvents"]}) == 2
    printed = subprocess.run(["hiptime", "trace", "--json", "--", *COMMAND], check=True, capture_output=True).stdout
    assert json.loads(printed)["results"][0]["launches"] == 5


def test_a_launch_in_a_child_is_captured_as_a_program():
    made = hiptime.capture(COMMAND, "case", kernel="f*", launch=3)
    assert made.reproduced and made.kernels == ["fill"] and "checks-nothing" in repr(made)
    assert '["arg0", "i32=7"]' in Path(made.program).read_text()
    hiptime.Program.load(made.program)
    with pytest.raises(hiptime.InputError, match="no kernel launch was seen in `sh`"):
        hiptime.trace("sh -c 'exit 0'")
    with pytest.raises(hiptime.InputError, match="count is -1"):
        hiptime.capture(COMMAND, "other", count=-1)
