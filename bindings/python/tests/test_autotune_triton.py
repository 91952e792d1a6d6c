"""Triton's own decorator: on the stand-in, where configs have times, and interpreted, where they have outputs."""

import json

import pytest
from support import need, need_hipcc, run_file, run_with_torch, standin

import hiptime

need("triton")

KERNELS = """
import json, os, warnings
import numpy as np, triton, triton.language as tl
import hiptime
from triton_driver import Driver, Launcher, Tensor

@triton.jit
def helper(values, BLOCK: tl.constexpr):
    tl.static_assert(BLOCK != 32, "no blocks of 32")
    return values

@triton.heuristics({"EVEN": lambda given: given["n"] % given["BLOCK"] == 0})
@triton.jit
def copy(y, x, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + places, helper(tl.load(x + places, mask=places < n), BLOCK), mask=places < n)

def tuned(*blocks, **options):
    return triton.autotune([triton.Config({"BLOCK": block}) for block in blocks], key=["n"], **options)(copy)

launched = []

class Spinning(Launcher):
    def __call__(self, *arguments):
        super().__call__(*arguments)
        launched.append(block := arguments[-2])
        hiptime.spin((20 + abs(block - 256)) * 1e-6)

Driver.launcher_cls = Spinning
Driver.activate()
x, y = Tensor(np.ones(1000, np.float32)), Tensor(np.ones(1000, np.float32))
grid = lambda meta: (triton.cdiv(1000, meta["BLOCK"]),)
warnings.simplefilter("ignore", hiptime.OutputWarning)
"""


def on_standin(script):
    need_hipcc()
    return run_file(KERNELS + script, HIPTIME_DEVICE="hip:0", HIPTIME_HIP_LIBRARY=standin())


def test_the_race_takes_the_place_of_the_timer_and_survives_the_compiler():
    on_standin("""
def crash_on_512(*_, compile, **__):
    if 512 in compile["constants"].values():
        os.abort()

triton.knobs.runtime.jit_cache_hook = crash_on_512
prune = {"early_config_prune": lambda configs, *_, **__: configs[:-1]}
kernel, stock = tuned(32, 64, 100, 128, 256, 512, 1024, prune_configs_by=prune), dict(vars(triton.runtime.Autotuner))
with hiptime.autotune.enable():
    kernel[grid](y, x, 1000)
    assert set(launched) == {64, 128, 256} and launched[-1] == kernel.best_config.kwargs["BLOCK"] == 256
    launched.clear()
    kernel[grid](y, x, 1000)
    assert launched == [256]
    try:
        tuned(32, 100)[grid](y, x, 1000)
    except triton.CompilationError:
        launched.clear()
    assert not launched
assert dict(vars(triton.runtime.Autotuner)) == stock
(choice,) = hiptime.autotune.choices()
assert (choice.kernel, choice["key"], choice.source) == ("copy", (1000, "float32", "float32"), "tuned")
assert choice.config is kernel.best_config and abs(choice.time_us - 30) < 0.1
errors = [result.error for result in choice.report.results]
assert "no blocks of 32" in errors[0] and "power of 2" in errors[2] and "SIGABRT" in errors[5], errors
""")


def test_a_store_serves_another_process_and_another_list():
    def choice(blocks, options=""):
        script = f"""
hiptime.autotune.enable("tuned.db"{options})
tuned{blocks}[grid](y, x, 1000)
print(json.dumps([hiptime.autotune.choices()[0].source, launched[-1], len(launched) == 1]))"""
        return json.loads(on_standin(script))

    assert choice((64, 128)) == ["tuned", 128, False]
    assert choice((256, 64, 128)) == ["store", 128, True]
    assert choice((256, 64, 128), ", retune=True") == ["tuned", 256, False]
    assert choice((64, 512)) == ["tuned", 64, False]
    assert [winner.params["config"].split()[0] for winner in hiptime.Store("tuned.db").entries()] == ["BLOCK=64"]


def test_the_model_chooses_among_many_and_tritons_cache_is_kept_apart():
    on_standin("""
Driver.get_benchmarker = lambda _: lambda call, quantiles: (call(), [launched[-1]] * 3)[1]
tuned(64, 128, 256, cache_results=True)[grid](y, x, 1000)
assert launched[-1] == 64
hiptime.autotune.enable()
for _ in range(2):
    tuned(64, 128, 256, cache_results=True)[grid](y, x, 1000)
    assert launched[-1] == 256 and len(hiptime.autotune.choices()) == 1
hiptime.autotune.enable(trials=3)
tuned(16, 64, 128, 256, 512, 1024)[grid](y, x, 1000)
report = hiptime.autotune.choices()[0].report
assert (len(report.results), report.tuning["strategy"]) == (3, "model")
""")


def test_a_subclass_may_call_the_timer_of_its_base():
    on_standin("""
class Logging(triton.runtime.Autotuner):
    def _bench(self, *args, **keywords):
        return super()._bench(*args, **keywords)

hiptime.autotune.enable()
Logging(copy, copy.arg_names, tuned(64, 256).configs, ["n"], None, None)[grid](y, x, 1000)
assert launched[-1] == 256
""")


def test_an_autotuned_kernel_is_tuned_as_it_is():
    on_standin("""
kernel = tuned(32, 64, 128, reset_to_zero=["y"])
kernel.configs[1].num_warps = 2
report = hiptime.tune(kernel, args=("f32:1000:out", np.ones(1000, "f4"), 1000), grid=grid, store="t.db", max_time=0.01)
assert [(one.params["BLOCK"], one.params["num_warps"]) for one in report.results] == [(32, 4), (64, 2), (128, 4)]
assert "no blocks of 32" in report.results[0].error and report.config in kernel.configs[1:]
winners = hiptime.Store("t.db").winners(kernel.configs, {"n": 1000, "dtypes": "f32 float32"}, source=kernel)
assert winners.lookup().config.all_kwargs() == report.config.all_kwargs()

program = hiptime.Program.triton(kernel, "f32:1000:out", "f32:1000", 1000, grid=grid)
hiptime.tune(program, dump="buffers", max_time=0.01)
assert sorted(os.listdir("buffers")) == ["x.npy", "y.npy"]

hooked = []
kernel = tuned(64, 256, pre_hook=lambda given, reset_only=False: hooked.append(given["BLOCK"]))
assert hiptime.tune(kernel, args=(y, x, 1000), grid=grid).config is kernel.configs[1] and hooked == launched
""")


def test_outputs_are_checked_and_tensors_end_as_one_launch_leaves_them():
    script = """
        import warnings
        import torch, triton, triton.language as tl
        import hiptime

        @triton.jit
        def add(y, x, n, BLOCK: tl.constexpr, FLAW: tl.constexpr, IN_PLACE: tl.constexpr):
            places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
            inside = places < (0 if FLAW == 1 else n - 1 if FLAW == 2 else n)
            values = tl.load(x + places, mask=inside) + (0.5 if FLAW == 3 else 0.0)
            if IN_PLACE:
                values += tl.load(y + places, mask=inside)
            tl.store(y + places, values, mask=inside)
            if FLAW == 4:
                tl.store(x + places, 0.0, mask=inside)

        def run(y, flaws, in_place, **options):
            configs = [triton.Config({"BLOCK": 64 if flaw else 8 << i, "FLAW": flaw}) for i, flaw in enumerate(flaws)]
            kernel, given = triton.autotune(configs, key=["n"], **options)(add), x.clone()
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", hiptime.OutputWarning)
                kernel[lambda meta: (triton.cdiv(50, meta["BLOCK"]),)](y, given, 50, IN_PLACE=in_place)
            said = "".join(str(each.message) for each in caught if each.category is hiptime.OutputWarning)
            assert kernel.best_config.kwargs["FLAW"] == 0 and given.equal(x), said
            assert {flaw for flaw in range(5) if f"FLAW={flaw}" in said} == set(flaws) - {0}, said
            return y

        x = torch.rand(50)
        hiptime.autotune.enable(inductor=False)
        for before in torch.zeros(50), x.clone():
            assert run(before, [1, 2, 0, 3, 4, 0], False).equal(x)
        assert run(x.clone(), [2, 0], False).equal(x)
        assert run(torch.ones(50), [0, 3, 0], True).equal(x + 1)
        assert run(torch.ones(50), [3, 0, 0], True, restore_value=["y"]).equal(x + 1)
        assert run(torch.ones(50), [0, 0, 2], True, reset_to_zero=["y"]).equal(x)
    """
    run_with_torch(script, "triton", TRITON_INTERPRET="1")


def test_a_version_that_does_not_fit_is_refused_and_nothing_stays_patched(monkeypatch):
    from triton.runtime import Autotuner

    prune = Autotuner.prune_configs
    monkeypatch.setattr(Autotuner, "_bench", lambda self, *args: None)
    with pytest.raises(hiptime.UnavailableError, match=r"Triton 3\..*Autotuner._bench does not use config"):
        hiptime.autotune.enable()
    assert Autotuner.prune_configs is prune
