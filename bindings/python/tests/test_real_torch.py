"""Grading modules and functions of the real PyTorch, which has an environment of its own."""

from support import run_with_torch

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
    run_with_torch(SCRIPT)


def test_modules_get_the_same_new_parameters_and_keep_their_own():
    run_with_torch("""
        import torch, hiptime

        class Norm(torch.nn.Module):
            def __init__(self, uses_weights):
                super().__init__()
                self.gamma, self.beta = (torch.nn.Parameter(torch.full([64], fill)) for fill in (1.0, 0.0))
                self.uses_weights = uses_weights

            def forward(self, x):
                y = (x - x.mean(-1, True)) * (x.var(-1, False, True) + 1e-5).rsqrt()
                return y * self.gamma + self.beta if self.uses_weights else y

        def make(seed):
            return torch.rand(16, 64, generator=torch.Generator().manual_seed(seed))

        old, new = torch.nn.LayerNorm(64), [Norm(True), Norm(False)]
        for isolate in True, False:
            report = hiptime.compare(old, new, inputs=make, strict=True, isolate=isolate, precision=90)
            assert [result.status for result in report.results] == ["ok", "ok", "wrong"], report
            assert old.weight.eq(1).all() and new[0].beta.eq(0).all()
        two = [torch.nn.Linear(64, 8) for _ in range(2)]
        assert hiptime.compare(*two, inputs=make, strict=True, precision=90).results[1].status == "ok"
    """)


def test_weights_in_another_form_and_the_callers_settings_reach_the_worker():
    run_with_torch("""
        import torch, hiptime

        old, aten = torch.nn.Linear(16, 16), torch.ops.aten

        class Transposed(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.weight = torch.nn.Parameter(old.weight.detach().T.contiguous())
                self.register_buffer("shift", old.bias.detach().clone())

            def forward(self, x):
                assert torch.backends.cuda.matmul.fp32_precision == "tf32" and not torch.backends.cudnn.allow_tf32
                return aten.addmm(self.shift, x, self.weight)

        def make(seed):
            return torch.rand(16, 16, generator=torch.Generator().manual_seed(seed))

        torch.backends.cuda.matmul.fp32_precision, torch.backends.cudnn.allow_tf32 = "tf32", False
        report = hiptime.compare(old, Transposed(), inputs=make, strict=True, precision=90)
        assert report.results[1].status == "ok", report
    """)
