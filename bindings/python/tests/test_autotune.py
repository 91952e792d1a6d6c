"""hiptime under the real TorchInductor, and the timers for Helion and FlyDSL."""

from support import need_hipcc, run_file, run_with_torch, standin

COMPILING = """
import torch, hiptime
from torch._inductor.runtime import benchmarking

def stock_timer(*_, **__):
    raise AssertionError("Inductor's own timer ran")

benchmarking.Benchmarker.benchmark_cpu = stock_timer
torch._inductor.config.freezing = True
torch._inductor.config.autotune_local_cache = torch._inductor.config.fx_graph_cache = False
model, x = torch.nn.Sequential(torch.nn.Linear(64, 128), torch.nn.ReLU()).eval(), torch.rand(32, 64)
with hiptime.autotune.enable("tuned.db"), torch.no_grad():
    torch.testing.assert_close(torch.compile(model, mode="max-autotune")(x), model(x))
(choice,) = [each for each in hiptime.autotune.choices() if each.source != "timed"]
assert choice.source == "store" or len(choice.report.results) > 1
assert "benchmark_cpu" not in vars(benchmarking.benchmarker) and "hip" not in benchmarking._BENCHMARK_DISPATCH
assert torch.compiler.config.cache_key_tag == ""
print(choice.source, choice.config)
"""


def test_torch_compile_chooses_by_a_race_and_then_by_the_store(tmp_path):
    cache = str(tmp_path / "inductor")
    first, second = (run_with_torch(COMPILING, TORCHINDUCTOR_CACHE_DIR=cache).split()[-2:] for _ in range(2))
    assert (first[0], second[0], first[1]) == ("tuned", "store", second[1])


def test_inductors_timer_and_its_configs_under_both_of_rocms_names():
    need_hipcc()
    script = """
        import math, types
        import torch, hiptime
        from torch._inductor.runtime.benchmarking import benchmarker
        from torch._inductor.runtime.triton_heuristics import CachingAutotuner

        hiptime.autotune.enable()
        spin = lambda: hiptime.spin(50e-6)
        for device in "cuda", "hip":
            assert abs(benchmarker.benchmark(spin, device=device, rep=40, unknown=1) - 0.05) < 1e-4
        assert len(benchmarker.benchmark_gpu(spin, return_mode="all")) >= 5

        def refused():
            raise RuntimeError("HIP error: invalid configuration argument")

        assert benchmarker.benchmark_gpu(refused) == math.inf
        with torch._inductor.config.patch(deterministic=True):
            assert benchmarker.benchmark_gpu(spin, is_vetted_benchmarking=True) > 0
            try:
                assert not benchmarker.benchmark_gpu(spin)
            except RuntimeError as error:
                assert "deterministic" in str(error)

        class Launcher:
            n_spills = n_regs = shared = 0

            def __init__(self, micros):
                self.config = types.SimpleNamespace(micros=micros, num_warps=4, num_stages=1, kwargs={})

            def __call__(self, *args, stream):
                hiptime.spin(self.config.micros * 1e-6) if self.config.micros else refused()

        # Its constructor needs a GPU of PyTorch's, and its methods do not.
        tuner = object.__new__(CachingAutotuner)
        vars(tuner).update(
            launchers=[*map(Launcher, [91, 0, 55, 65])],
            fn=types.SimpleNamespace(__name__="norm", arg_names=[], src=""),
            device_props=types.SimpleNamespace(type="hip"),
            coordesc_tuner=types.SimpleNamespace(cache_benchmark_result=lambda *_: None),
            get_device_interface=lambda: types.SimpleNamespace(get_raw_stream=int, current_device=int),
            benchmark_failure_reasons={}, inductor_meta={}, triton_meta={}, size_hints={"x": 8}, custom_kernel=False,
            optimize_mem=False, mutated_arg_names=[], reset_to_zero_arg_names=[], compile_id=None, is_backward=False,
        )
        times = tuner.benchmark_all_configs()
        assert [round(time, 3) for time in times.values()] == [0.091, math.inf, 0.055, 0.065], times
        choice = hiptime.autotune.choices()[-1]
        assert (choice.kernel, choice.config.micros, choice.report.best.cache) == ("norm", 55, "cold")
    """
    run_with_torch(script, HIPTIME_DEVICE="hip:0", HIPTIME_HIP_LIBRARY=standin())


def test_helion_gets_a_time_for_each_and_flydsl_its_counts():
    need_hipcc()
    script = """
        import math
        from functools import partial
        import hiptime

        calls = [partial(hiptime.spin, micros * 1e-6) for micros in (30, 20, 40)]
        times = hiptime.autotune.helion([*calls, lambda: 1 / 0], repeat=50, desc="leaders")
        assert [round(time, 4) for time in times] == [0.03, 0.02, 0.04, math.inf], times

        made = []
        time = hiptime.autotune.flydsl(lambda: made.append(calls[0]()), warmup=5, rep=25)
        assert round(time, 4) == 0.03 and 30 <= len(made) <= 60, (time, len(made))
    """
    run_file(script, HIPTIME_DEVICE="hip:0", HIPTIME_HIP_LIBRARY=standin())
