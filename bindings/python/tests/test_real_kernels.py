import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import QUICK, X, lacking, run_python, write_space

import hiptime

EXAMPLES = Path(__file__).parents[3] / "examples"


def layer_norm(x, gain, bias):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * gain + bias


def attention(qkv, heads):
    q, k, v = qkv.reshape(len(qkv), 3, heads, -1).transpose(1, 2, 0, 3)
    scores = np.exp(q @ k.transpose(0, 2, 1) / math.sqrt(q.shape[-1]))
    return (scores / scores.sum(-1, keepdims=True) @ v).transpose(1, 0, 2).reshape(len(qkv), -1)


@pytest.mark.parametrize(("layers", "tokens", "width", "heads"), [(4, 64, 128, 4), (3, 7, 30, 5)])
def test_the_transformer_example_agrees_with_numpy(layers, tokens, width, heads):
    sizes = [f"-Dlayers={layers}", f"-Dtokens={tokens}", f"-Dwidth={width}", f"-Dheads={heads}"]
    command = [sys.executable, "-m", "hiptime", "run", EXAMPLES / "transformer.toml", "-n", "2", "--dump", "d"]
    subprocess.run(command + sizes, check=True)
    buffers = {path.stem: np.load(path).astype(float) for path in Path("d").iterdir()}
    y = buffers["x"]
    for layer in range(layers):
        own = {name: values[layer] for name, values in buffers.items() if name.endswith(("weights", "gains", "biases"))}
        qkv = layer_norm(y, own["gains"][0], own["biases"][0]) @ own["qkv_weights"]
        y = y + attention(qkv, heads) @ own["out_weights"]
        up = layer_norm(y, own["gains"][1], own["biases"][1]) @ own["up_weights"]
        y = y + up / 2 * (1 + np.vectorize(math.erf)(up / math.sqrt(2))) @ own["down_weights"]
    np.testing.assert_allclose(buffers["y"], y, atol=1e-4)


def test_a_struct_holds_arrays_and_scalars():
    source = """struct Span { short skip; const float *at; double by; };
    __global__ void k(Span x, float *y) { y[threadIdx.x] = x.at[threadIdx.x + x.skip] * x.by; }"""
    span = hiptime.struct(np.int16(3), X, np.float64(0.5))
    program = hiptime.Program.kernel(source, span, "f32:8:out", grid=1, block=8)
    assert hiptime.measure(program, expect={"arg1": X[3:11] / 2}, **QUICK).check["passed"]


def test_registers_are_told_with_no_gpu():
    hiprtc = Path(os.environ.get("HIPTIME_TEST_ROCM", "")) / "lib/libhiprtc.so.6"
    if not hiprtc.exists():
        lacking("conda-forge's hip-runtime-amd, its prefix in HIPTIME_TEST_ROCM")
    script = f"""
        import hiptime
        (kernel,) = hiptime.inspect("scale.hip", arch="gfx942")
        print(kernel["name"], kernel["arch"], kernel["vgprs"] > 0)
        report = hiptime.tune("{write_space()}", arch="gfx90a", compile_only=True)
        print([(result.time_us, result.kernels[0]["arch"]) for result in report.results] == [(None, "gfx90a")] * 4)
    """
    assert run_python(script, HIPTIME_HIPRTC_LIBRARY=str(hiprtc)).split() == ["scale", "gfx942", "True", "True"]
