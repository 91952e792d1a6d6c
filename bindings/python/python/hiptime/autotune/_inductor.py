"""TorchInductor's timer, and a race wherever it times a list of candidates.

For a race, Inductor's own code runs with a timer that only collects what it is given.
"""

from __future__ import annotations

import contextlib
import math
import os
import statistics
import threading
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple
from unittest import mock

from .. import _native
from .._devices import on_stream, open_device
from .._errors import TimingWarning, UnavailableError
from .._triton import summary_of, without_gradients
from ._hooks import Hooks
from ._racing import Launches, Race
from ._session import Problem, Session

_OLDEST = (2, 11)
# Inductor's own timer makes at most so many on a GPU.
_MOST_CALLS = 100
# Stands for a time while the calls are collected.
_PENDING_MS = 1.0


class _Call(NamedTuple):
    ctx: _native.Context
    call: Callable[[], object]


class _State(threading.local):
    collected: list[_Call] | None = None
    # The op and the inputs whose templates are being chosen among.
    lookup: tuple[str, str] | None = None


class _Timer:
    def __init__(self, session: Session, benchmarking: Any, version: str) -> None:
        self._session, self._benchmarking, self._version = session, benchmarking, version
        self.state = _State()

    def time(self, is_gpu: bool, call: Callable[[], object], *_: Any, **options: Any) -> float | list[float]:
        """It spends what it needs, and so ignores `warmup` and `rep`."""
        if is_gpu and not options.get("is_vetted_benchmarking"):
            self._benchmarking.may_ban_benchmarking()
        if (kind := options.get("device_type")) not in (None, "cuda", "hip"):
            raise UnavailableError(f"hiptime has no timer for the device {kind}; call hiptime.autotune.disable()")
        ctx = on_stream(open_device(None if is_gpu else "cpu"))
        timed = _Call(ctx, without_gradients(call, options.get("grad_to_none")))
        try:
            with self._lock():
                return self._time_or_collect(timed, options)
        except Exception as error:
            if "invalid configuration" in str(error).lower():
                return math.inf
            raise

    def _lock(self) -> Any:
        return getattr(self._benchmarking, "maybe_gpu_benchmark_lock", contextlib.nullcontext)()

    def _time_or_collect(self, timed: _Call, options: dict[str, Any]) -> float | list[float]:
        if self.state.collected is not None:
            # Inductor knows what to make of a launch that fails.
            timed.call()
            self.state.collected.append(timed)
            return _PENDING_MS
        race = Race(timed.ctx, Launches([timed.call]), ["alone"], most_calls=_MOST_CALLS)
        report = race.run()
        if report.best is None:
            return math.inf
        name = getattr(timed.call, "__qualname__", type(timed.call).__name__)
        self._session.note(Problem(name, None, ""), None, report.best.time_us, "timed", report)
        times = [max(micros / 1e3, 1e-6) for micros in report.best.samples_us]
        if options.get("quantiles"):
            return summary_of(times, options["quantiles"][:1], "mean")
        return summary_of(times, None, options["return_mode"]) if "return_mode" in options else statistics.median(times)

    @contextlib.contextmanager
    def _collecting(self) -> Iterator[list[_Call]]:
        before, self.state.collected = self.state.collected, []
        try:
            yield self.state.collected
        finally:
            self.state.collected = before

    def race(
        self, problem: Problem, candidates: Iterable[tuple[Any, str, Any]], time_one: Callable[[Any], float]
    ) -> dict[Any, float]:
        """Each candidate has its name and its config. `time_one` is Inductor's way to time one."""
        times, entrants = {}, []
        for candidate, name, config in candidates:
            with self._collecting() as collected:
                times[candidate] = time_one(candidate)
            if collected and math.isfinite(times[candidate]):
                entrants.append((candidate, name, config, collected[-1]))
        if entrants:
            raced, names, configs, calls = zip(*entrants, strict=True)
            race = Race(calls[0].ctx, Launches([each.call for each in calls]), [*names], most_calls=_MOST_CALLS)
            problem = problem._replace(source=f"{self._version} {problem.source}")
            with self._lock():
                times.update(zip(raced, self._session.choose(problem, race, configs), strict=True))
        return times


def _race_configs(timer: _Timer, stock: Any, tuner: Any, *args: Any, **keywords: Any) -> Any:
    """For pointwise kernels and reductions."""
    name = tuner.inductor_meta.get("kernel_name") or tuner.fn.__name__
    problem = Problem(name, tuner.size_hints, f"{getattr(tuner.fn, 'src', '')} {tuner.triton_meta.get('signature')}")
    candidates = [(launcher, str(launcher.config), launcher.config) for launcher in tuner.launchers]
    # All the calls are alive at once, and so would each one's copies of the arguments be.
    copies = tuner.copy_args_to_cpu_if_needed(*args, **keywords)
    with mock.patch.object(tuner, "copy_args_to_cpu_if_needed", lambda *_, **__: copies):
        times = timer.race(problem, candidates, lambda launcher: tuner.bench(launcher, *args, **keywords))
    with mock.patch.object(tuner, "bench", lambda launcher, *_, **__: times[launcher]):
        return stock(tuner, *args, **keywords)


def _race_templates(timer: _Timer, stock: Any, choices: Sequence[Any], *args: Any, **keywords: Any) -> Any:
    if keywords.get("is_collective") or any(args[1:2]) or timer.state.lookup is None:
        return stock(choices, *args, **keywords)
    # A subgraph compiles when it is timed, and may then need real times of its own.
    plain = [each for each in choices if getattr(each, "bmreq", None) and "Subgraph" not in type(each).__name__]
    op, inputs = timer.state.lookup
    times = stock([choice for choice in choices if choice not in plain], *args, **keywords)
    with ExitStack() as put_off:
        for request in (choice.bmreq for choice in plain if hasattr(choice.bmreq, "cleanup_run_fn")):
            # It would unload the kernel before the race.
            put_off.callback(request.cleanup_run_fn)
            put_off.enter_context(mock.patch.object(request, "cleanup_run_fn", lambda: None))
        candidates = [(choice, choice.hash_key(), f"{choice.name} {choice.description}".strip()) for choice in plain]
        times |= timer.race(
            Problem(op, inputs, ""), candidates, lambda choice: stock([choice], *args, **keywords)[choice]
        )
    return {choice: times[choice] for choice in choices}


def install(session: Session, patches: ExitStack) -> None:
    import torch

    version = f"PyTorch {torch.__version__}"
    hooks = Hooks(version, patches)
    if tuple(map(int, torch.__version__.split(".")[:2])) < _OLDEST:
        raise hooks.unfit("it is older than 2.11, and inductor=False leaves it alone")
    try:
        from torch._inductor.codecache import PersistentCache
        from torch._inductor.runtime import benchmarking
        from torch._inductor.runtime.triton_heuristics import CachingAutotuner
        from torch._inductor.select_algorithm import AlgorithmSelectorCache
    except ImportError as error:
        raise hooks.unfit(str(error)) from error
    timer = _Timer(session, benchmarking, version)
    _replace_timer(hooks, benchmarking, timer)

    hooks.expect(CachingAutotuner, "bench", "benchmarker", "copy_args_to_cpu_if_needed")
    all_configs = hooks.expect(CachingAutotuner, "benchmark_all_configs", "launchers", "bench")
    hooks.replace(
        CachingAutotuner,
        "benchmark_all_configs",
        lambda *args, **named: _race_configs(timer, all_configs, *args, **named),
    )
    all_choices = hooks.expect(AlgorithmSelectorCache, "benchmark_choices", "choices", "benchmark_choice")
    hooks.replace(
        AlgorithmSelectorCache, "benchmark_choices", staticmethod(partial(_race_templates, timer, all_choices))
    )
    elsewhere = hooks.expect(AlgorithmSelectorCache, "benchmark_in_sub_process")

    def warn_and_time_elsewhere(*args: Any, **keywords: Any) -> Any:
        warnings.warn(
            "Inductor times these templates in a subprocess, with its own timer; turn off autotune_in_subproc",
            TimingWarning,
            stacklevel=2,
        )
        return elsewhere(*args, **keywords)

    hooks.replace(AlgorithmSelectorCache, "benchmark_in_sub_process", staticmethod(warn_and_time_elsewhere))

    # Inductor's caches do not know which timer made a choice.
    tag = f"hiptime-{uuid.uuid4().hex}" if session.retune else "hiptime"
    lookup = hooks.expect(PersistentCache, "lookup", "choices", "op", "inputs")

    def lookup_own(cache: Any, choices: Any, op: str, inputs: str, *args: Any, **keywords: Any) -> Any:
        with mock.patch.object(timer.state, "lookup", (op, inputs)):
            return lookup(cache, choices, f"{op} {tag}", inputs, *args, **keywords)

    hooks.replace(PersistentCache, "lookup", lookup_own)
    whole_tag = torch.compiler.config.cache_key_tag + tag
    patches.enter_context(torch.compiler.config.patch(cache_key_tag=whole_tag))
    # That holds only in this thread.
    hooks.replace(torch.compiler.config._config["cache_key_tag"], "default", whole_tag)
    hooks.set_items(os.environ, {"TORCH_COMPILE_CACHE_KEY_TAG": whole_tag})


def _replace_timer(hooks: Hooks, benchmarking: Any, timer: _Timer) -> None:
    """Callers have imported the object, so it stays and its methods change."""
    hooks.expect(benchmarking, "may_ban_benchmarking")
    for method, is_gpu in (("benchmark_gpu", True), ("benchmark_cpu", False)):
        hooks.expect(getattr(benchmarking, "benchmarker", benchmarking), method)
        hooks.replace(benchmarking.benchmarker, method, partial(timer.time, is_gpu))
    if hasattr(benchmarking, "register_benchmarker"):
        if not isinstance(getattr(benchmarking, "_BENCHMARK_DISPATCH", None), dict):
            raise hooks.unfit("it has no benchmarking._BENCHMARK_DISPATCH")

        def handler(is_gpu: bool, _benchmarker: Any, *args: Any, **options: Any) -> float | list[float]:
            return timer.time(is_gpu, *args, **options)

        # On ROCm, templates are timed as "cuda" and other kernels as "hip".
        handlers = {device: partial(handler, device != "cpu") for device in ("cuda", "hip", "cpu")}
        hooks.set_items(benchmarking._BENCHMARK_DISPATCH, handlers)
