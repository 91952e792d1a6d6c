"""Grading modules and functions of the real PyTorch, which has an environment of its own."""

import os
import subprocess
from pathlib import Path

from support import lacking

import hiptime

SCRIPT = """
import torch
import hiptime


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.linear = torch.nn.Linear(256, 128)

    def forward(self, x):
        return torch.softmax(self.linear(x), -1)


def make(seed):
    torch.manual_seed(seed)
    return [torch.randn(32, 256)]


def statuses(old, *new, inputs=make, **options):
    report = hiptime.compare(old, *new, inputs=inputs, precision=90, max_time=30, **options)
    assert not report.warnings, report.warnings
    return [result.status for result in report.results[1:]]


model, kept = Model(), []
weight, bias = model.linear.weight, model.linear.bias


def split_k(x):
    return torch.softmax(x[:, :128] @ weight[:, :128].T + x[:, 128:] @ weight[:, 128:].T + bias, -1)


def transposed(x):
    return torch.softmax(weight @ x.T + bias[:, None], 0).T


def in_half(x):
    return torch.softmax(x.half().float() @ weight.half().float().T + bias, -1)


def cached(x):
    kept[:] = kept or [model(x)]
    return kept[0]


def clobbers(x):
    y = model(x.clone())
    x.zero_()
    return y


rivals = split_k, transposed, in_half, lambda x: torch.zeros(32, 128), clobbers, cached
assert statuses(model, *rivals, check=True) == ["ok", "ok", "wrong", "wrong", "wrong", "ok"]
assert statuses(model, *rivals, strict=True) == ["ok", "ok", "wrong", "wrong", "wrong", "wrong"]

for dtype in torch.bfloat16, torch.float16, torch.float64, torch.complex64:
    inputs = lambda seed: {"x": make(seed)[0].to(dtype)}
    assert statuses(lambda x: x + x, lambda x: 2 * x, lambda x: 3 * x, inputs=inputs, strict=True) == ["ok", "wrong"]
assert statuses(lambda x: x.sum(), lambda x: x.flip(0).sum(1).sum(), strict=True) == ["ok"]
top = lambda x: x.topk(4)
assert statuses(top, top, lambda x: (top(x)[0], top(x)[1] + 1), strict=True, rtol=0.1) == ["ok", "wrong"]
"""


def test_modules_are_graded_as_kernelbench_does():
    if "HIPTIME_TEST_TORCH" not in os.environ:
        lacking("a Python with PyTorch, in HIPTIME_TEST_TORCH")
    Path("hiptime").symlink_to(Path(hiptime.__file__).parent)
    command = [os.environ["HIPTIME_TEST_TORCH"], "-c", SCRIPT]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr
