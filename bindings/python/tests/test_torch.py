"""Beside PyTorch: a fake module that has loaded the stand-in for HIP's runtime, and made a stream on its second GPU."""

import json
import shutil
from pathlib import Path

import pytest
from support import need_hipcc, run_python, standin

FAKE_TORCH = """
import contextlib, ctypes, sys
from types import SimpleNamespace as Fake

hip, stream = ctypes.CDLL("./libamdhip64.so"), ctypes.c_void_p()
assert hip.hipSetDevice(1) == hip.hipStreamCreateWithFlags(ctypes.byref(stream), 1) == 0
streams = {1: Fake(cuda_stream=stream.value)}
current = [1]

@contextlib.contextmanager
def device(index):
    current.append(index)
    yield
    current.pop()

cuda = Fake(is_available=lambda: True, current_device=lambda: current[-1], current_stream=streams.get, device=device)
sys.modules["torch"] = Fake(cuda=cuda, version=Fake(hip="6.2"))
print(stream.value)

import hiptime
"""


def beside_torch(script):
    """Gives torch's stream, the runtime's log, and the rest of what was printed."""
    shutil.copy(standin(), "libamdhip64.so")
    settings = {"HIPTIME_STANDIN_DEVICES": "2", "HIPTIME_STANDIN_LOG": "log"}
    stream, *printed = run_python(FAKE_TORCH + script, HIPTIME_DEVICE=None, **settings).split()
    log = [json.loads(line) for line in Path("log").read_text().splitlines()]
    assert not [call for call in log if call["violation"]]
    return int(stream), log, printed


def streams_of(log, function):
    return [call["stream"] for call in log if call["function"].startswith(function)]


def test_events_go_on_torchs_stream_in_torchs_runtime():
    script = "device = hiptime.time_loop(lambda: None, 3).device\nprint(device['index'], device['library'])"
    stream, log, (index, library) = beside_torch(script)
    assert streams_of(log, "hipEventRecord") == [stream, stream]
    assert (index, Path(library).resolve()) == ("1", Path("libamdhip64.so").resolve())


def test_a_timer_follows_the_current_stream():
    script = """
timer = hiptime.Timers()("t", use_event=True)
timer.start(), timer.stop()
streams[1] = Fake(cuda_stream=0)
timer.start(), timer.stop()
"""
    stream, log, _ = beside_torch(script)
    assert streams_of(log, "hipEventRecord")[-4:] == [stream, stream, 0, 0]


@pytest.mark.parametrize("given", ["0", "Fake(ptr=0)"])
def test_a_given_stream_comes_before_torchs(given):
    _, log, _ = beside_torch(f"hiptime.time_loop(lambda: None, 3, stream={given})")
    assert streams_of(log, "hipEventRecord") == [0, 0]


def test_torch_without_a_gpu_changes_nothing():
    script = """
        import sys
        from types import SimpleNamespace as Fake
        import hiptime
        before = hiptime.time_loop(lambda: None).device
        sys.modules["torch"] = Fake(cuda=Fake(is_available=lambda: False))
        print(hiptime.time_loop(lambda: None).device == before)
    """
    assert run_python(script, HIPTIME_DEVICE=None) == "True\n"


def test_neither_torch_nor_numpy_is_imported():
    Path("torch.py").write_text("")
    script = "import hiptime, sys; hiptime.time_op('copy', 'f32:4', n=1); print({'torch', 'numpy'} & set(sys.modules))"
    assert run_python(script) == "set()\n"


def test_a_function_is_not_timed_beside_a_second_runtime():
    need_hipcc()
    script = """
import shutil
hiptime.time_loop(lambda: None, 1)
ctypes.CDLL(shutil.copy("libamdhip64.so", "./libamdhip64.so.6"))
for time in (hiptime.time_loop, hiptime.measure):
    try:
        time(lambda: None)
    except hiptime.UnavailableError as error:
        print("two HIP runtimes" in str(error))
"""
    assert beside_torch(script)[2] == ["True", "True"]


def test_a_tensor_runs_on_its_own_gpu_and_on_no_other():
    need_hipcc()
    script = """
import numpy
streams[0], address = Fake(cuda_stream=0), ctypes.c_void_p()
assert hip.hipSetDevice(0) == hip.hipMalloc(ctypes.byref(address), ctypes.c_size_t(64)) == hip.hipSetDevice(1) == 0
interface = Fake(__cuda_array_interface__={"typestr": "<f4", "shape": (16,), "data": (address.value, False)})

def export():
    assert current[-1] == 0
    at_address = Fake(__array_interface__=interface.__cuda_array_interface__)
    return numpy.asarray(at_address).__dlpack__()

for tensor in (interface, Fake(__dlpack__=export, __dlpack_device__=lambda: (10, 0))):
    print(hiptime.time_op("copy", tensor, n=1).device["index"])
    try:
        hiptime.time_op("copy", tensor, n=1, device="hip:1")
    except hiptime.InputError as error:
        print("on hip:0" in str(error))
"""
    assert beside_torch(script)[2] == ["0", "True"] * 2


def test_a_host_tensor_of_a_type_that_numpy_lacks_is_copied():
    need_hipcc()
    script = """
import numpy

def export():
    capsule, pointer = numpy.zeros((2, 4), numpy.uint16).T.__dlpack__(), ctypes.pythonapi.PyCapsule_GetPointer
    pointer.restype = ctypes.c_void_p
    # The type's code, in a DLTensor.
    ctypes.c_uint8.from_address(pointer(ctypes.py_object(capsule), b"dltensor") + 20).value = 4
    return capsule

print(hiptime.time_op("copy", Fake(__dlpack__=export, __dlpack_device__=lambda: (1, 0)), n=1).name)
"""
    assert beside_torch(script)[2] == ["copy", "bf16:4x2:strides=1x4"]
