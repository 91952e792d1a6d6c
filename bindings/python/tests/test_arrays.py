"""Arrays are copied, and tensors are not."""

import gc
import weakref

import numpy as np
import pytest
from support import SCALE, X

import hiptime

GRID = np.arange(24, dtype=np.float32).reshape(4, 6)
LAYOUTS = {
    "plain": GRID,
    "transposed": GRID.T,
    "sliced": GRID[1:, ::2],
    "half": GRID.astype(np.float16),
    "i64": GRID.astype(np.int64),
}


class DLPackTensor:
    def __init__(self, array, device=(1, 0)):
        self.array, self.device = array, device

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device


class InterfaceTensor:
    def __init__(self, array):
        self.array = array
        self.__cuda_array_interface__ = array.__array_interface__


def copied(argument):
    hiptime.time_op("copy", argument, n=1, dump=".", device="cpu")
    return np.load("out.npy")


needs_host_memory = pytest.mark.skipif(len(hiptime.devices()) > 1, reason="host memory plays the device's")
TENSORS = [DLPackTensor, pytest.param(InterfaceTensor, marks=needs_host_memory)]


@pytest.mark.parametrize("wrap", [np.asarray, *TENSORS])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_type_shape_and_values_arrive(wrap, layout):
    result = copied(wrap(LAYOUTS[layout]))
    assert result.dtype == LAYOUTS[layout].dtype
    assert np.array_equal(result, LAYOUTS[layout])


@pytest.mark.parametrize("array", [GRID[::-1], GRID.astype(">f4"), np.broadcast_to(GRID[0], (3, 6)), GRID[:, None]])
def test_unusual_arrays_arrive(array):
    assert np.array_equal(copied(array), array)


def test_an_array_keeps_its_strides():
    assert "strides=1x6" in hiptime.time_op("copy", GRID.T, n=1).name


@pytest.mark.parametrize("wrap", TENSORS)
def test_a_tensor_is_written_in_place_only_as_an_output_and_let_go(wrap):
    y = np.zeros(257, np.float32)
    hiptime.time_kernel(SCALE, wrap(y[1:]), X, 2.0, grid=4, block=64, max_time=0.02, device="cpu")
    assert not y.any()
    hiptime.time_kernel(SCALE, hiptime.out(wrap(y[1:])), X, 2.0, grid=4, block=64, n=1, device="cpu")
    assert y.tolist() == [0, *(2 * X)]
    watch = weakref.ref(y)
    del y
    gc.collect()
    assert watch() is None


def test_an_array_is_left_alone():
    y = np.zeros_like(X)
    hiptime.time_kernel(SCALE, y, X, 2.0, grid=4, block=64, n=1)
    assert not y.any()


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        (np.zeros((0, 3), np.float32), "empty"),
        (np.array([None]), "object"),
        (DLPackTensor(GRID[::-1]), "stride"),
        (DLPackTensor(GRID, (10, 1)), "on hip:1"),
        (DLPackTensor(GRID, (8, 0)), "device type 8"),
    ],
)
def test_what_cannot_be_used_is_refused(argument, words):
    with pytest.raises(hiptime.InputError, match=words):
        copied(argument)


def test_tuning_checks_each_candidate_on_fresh_tensors_and_puts_them_back():
    x, y = np.ones(64, np.float32), np.full(64, 2, np.float32)

    def candidate(body):
        source = f"__global__ void k(float *x, float *y, float *w) {{ const int i = threadIdx.x; w[i] = NAN; {body} }}"
        arguments = [DLPackTensor(x), hiptime.out(DLPackTensor(y)), hiptime.scratch(np.ones(64, np.float32))]
        return hiptime.Program.kernel(source, *arguments, grid=1, block=64)

    candidates = {"right": candidate("y[i] = ++x[i];"), "half": candidate("++x[i];")}
    report = hiptime.tune(candidates, expect={"arg0": x + 1, "arg1": y.copy()}, device="cpu", max_time=0.05)
    assert [result.status for result in report.results] == ["ok", "wrong"]
    assert (x.tolist(), y.tolist()) == ([1] * 64, [2] * 64)


@pytest.mark.parametrize("wrap", [np.asarray, *TENSORS])
def test_a_complex_array_is_pairs(wrap):
    assert np.array_equal(copied(wrap((GRID + 1j).T)), np.stack([GRID.T, np.ones_like(GRID.T)], -1))


@pytest.mark.parametrize("value", [np.complex64(1.5 - 2j), 1.5 - 2j])
@pytest.mark.parametrize("flag", [True, np.True_, np.int64(1)])
def test_complex_scalars_and_numpys_booleans_arrive(value, flag):
    source = "__global__ void k(float2 *y, float2 z) {\n#if ON\n*y = z;\n#endif\n}"
    hiptime.time_kernel(source, "c64:1:out", value, grid=1, block=1, defines={"ON": flag}, n=1, dump=".")
    assert np.load("arg0.npy").tolist() == [[1.5, -2]]


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_numpys_archives_are_read(save):
    save("w.npz", a=X, b=GRID.T)
    assert np.array_equal(copied("w.npz:b"), GRID.T)
