"""Triton's `Autotuner` keeps its key, its pruning and its hooks. Its timing of one config after another is one race."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any
from unittest import mock

from .. import _native
from .._arguments import gpu_of
from .._devices import on_stream, open_device
from .._errors import CompileError, InputError
from .._results import Report
from .._task import is_tensor, value_of
from .._trees import leaves
from .._triton_configs import points_of
from .._triton_kernels import layers
from ._hooks import Hooks
from ._precompiling import compile_apart, jobs
from ._racing import Launches, Race
from ._session import Kept, Problem, Session

_OLDEST = (3, 6)


@contextlib.contextmanager
def _overriding(tuner: Any, **attributes: Any) -> Iterator[None]:
    """It reads none of them first, since reading `do_bench` would make Triton's own timer."""
    before = {name: vars(tuner)[name] for name in attributes if name in vars(tuner)}
    vars(tuner).update(attributes)
    try:
        yield
    finally:
        for name in attributes:
            del vars(tuner)[name]
        vars(tuner).update(before)


class _Configs(Launches):
    """Each call is the closure that Triton itself would time, hooks and all."""

    def __init__(self, tuner: Any, args: Sequence[Any], keywords: Mapping[str, Any], configs: Sequence[Any]) -> None:
        from triton.runtime import Autotuner

        # A subclass's own `_bench` has run already, and may have called this.
        bench = getattr(Autotuner._bench, "__wrapped__", Autotuner._bench)
        with _overriding(tuner, do_bench=lambda call, **_: call):
            super().__init__([bench(tuner, *args, config=config, **keywords) for config in configs])
        self._tuner, self._args, self._keywords, self._configs = tuner, args, keywords, configs
        self._crashes: dict[int, str] = {}
        self._put_off: list[Callable[[], object]] = []

    def compile(self, indices: list[int]) -> None:
        from triton.runtime import JITFunction, driver
        from triton.runtime.cache import triton_key

        function = layers(self._tuner)[-1]
        if not isinstance(function, JITFunction):
            return
        # A child must not touch the GPU, and should not work out again what all of them need.
        device = driver.active.get_current_device()
        answers = {
            "get_current_device": device,
            "get_current_stream": driver.active.get_current_stream(device),
            "get_current_target": driver.active.get_current_target(),
        }
        _ = triton_key(), function.cache_key, function.device_caches[device]

        def compile_one(keywords: dict[str, Any]) -> None:
            for name, answer in answers.items():
                setattr(driver.active, name, mock.Mock(return_value=answer))
            function.pre_run_hooks.clear()
            self._tuner.fn.run(*self._args, **{**keywords, "warmup": True})

        def compiles() -> Iterator[tuple[int, Callable[[], object]]]:
            for index in indices:
                config = self._configs[index]
                keywords = {**self._keywords, **config.all_kwargs()}
                # A hook may set a descriptor's block, which is compiled in. An error comes again at the launch.
                with contextlib.suppress(Exception):
                    if config.pre_hook:
                        config.pre_hook({**self._tuner.nargs, **keywords})
                    yield index, partial(compile_one, keywords)

        self._crashes.update(compile_apart(compiles()))

    def first_call(self, index: int) -> None:
        if index in self._crashes:
            raise CompileError(self._crashes[index])
        post_hook = self._tuner.post_hook

        def put_off(*args: Any, **keywords: Any) -> None:
            self._put_off.append(partial(post_hook, *args, **keywords))

        try:
            with _overriding(self._tuner, post_hook=put_off):
                self.calls[index]()
        except Exception:
            self.clean_up()
            raise

    def clean_up(self) -> None:
        while self._put_off:
            self._put_off.pop()()


def _tensors_among(arguments: Mapping[str, Any]) -> dict[str, Any]:
    found = {}
    for parameter, argument in arguments.items():
        for name, leaf in leaves(parameter, [argument] if hasattr(argument, "block_shape") else argument):
            # A descriptor and a reinterpreted tensor each have theirs as `base`.
            tensor = leaf if is_tensor(leaf) else getattr(leaf, "base", None)
            if is_tensor(tensor):
                found[name] = tensor
    return found


def _readable(tensor: Any) -> _native.Tensor | str:
    try:
        return value_of(tensor, True)
    except (InputError, BufferError):
        return "a tensor of another type"


def _race(
    tuner: Any, args: Sequence[Any], keywords: Mapping[str, Any], configs: Sequence[Any], options: Mapping[str, Any]
) -> Race:
    from triton.runtime import JITFunction, driver

    tensors = _tensors_among({**tuner.nargs, **keywords})
    gpu = next(filter(None, map(gpu_of, tensors.values())), None)
    is_interpreted = not isinstance(layers(tuner)[-1], JITFunction)
    ctx = open_device("cpu" if is_interpreted else gpu)
    stream = None if ctx.device == "cpu" else driver.active.get_current_stream(driver.active.get_current_device())
    points = points_of(configs)
    names = [" ".join(f"{name}={value}" for name, value in config.all_kwargs().items()) for config in configs]
    checked = {name: _readable(tensor) for name, tensor in tensors.items()} if options.get("check", True) else None
    launches = _Configs(tuner, args, keywords, configs)
    return Race(on_stream(ctx, stream), launches, names, points, checked, options={"jobs": jobs(), **options})


def _problem(tuner: Any, keywords: Mapping[str, Any]) -> Problem:
    import triton

    given = {name: value for name, value in {**tuner.nargs, **keywords}.items() if name in tuner.arg_names}
    dtypes = (str(value.dtype) for value in given.values() if hasattr(value, "dtype"))
    key = (*(given[name] for name in tuner.keys if name in given), *dtypes)
    code = getattr(layers(tuner)[-1], "cache_key", None) or tuner.base_fn.__code__.co_code.hex()
    return Problem(tuner.base_fn.__name__, key, f"triton {triton.__version__} {code}")


def install(session: Session, patches: ExitStack) -> None:
    import triton
    from triton.runtime import Autotuner

    hooks = Hooks(f"Triton {triton.__version__}", patches)
    if tuple(map(int, triton.__version__.split(".")[:2])) < _OLDEST:
        raise hooks.unfit("it is older than 3.6")
    hooks.expect(Autotuner, "run", "prune_configs", "_bench", "nargs", "keys")
    prune = hooks.expect(Autotuner, "prune_configs")
    bench = hooks.expect(Autotuner, "_bench", "config", "do_bench", "post_hook")
    check_disk_cache = hooks.expect(Autotuner, "check_disk_cache", "tuning_key", "bench_fn")
    # What each tuner is about to time, and then the times that it has yet to ask for.
    pruned: weakref.WeakKeyDictionary[Any, list[Any]] = weakref.WeakKeyDictionary()
    times: weakref.WeakKeyDictionary[Any, list[tuple[Any, float]]] = weakref.WeakKeyDictionary()

    def prune_and_remember(tuner: Any, *args: Any, **keywords: Any) -> list[Any]:
        pruned[tuner] = list(prune(tuner, *args, **keywords))
        times.pop(tuner, None)
        return list(pruned[tuner])

    def bench_by_race(tuner: Any, *args: Any, config: Any, **keywords: Any) -> list[float]:
        if not (times.get(tuner) and times[tuner][0][0] is config):
            configs = pruned.pop(tuner, [])
            # A subclass may time configs of its own choice, one by one.
            is_whole_list = bool(configs) and configs[0] is config
            configs = configs if is_whole_list else [config]
            options = {"check": session.check, "trials": session.trials if len(configs) > session.trials else None}
            race = _race(tuner, args, keywords, configs, options)
            found = (
                session.choose(_problem(tuner, keywords), race, configs) if is_whole_list else race.times_ms(race.run())
            )
            times[tuner] = [*zip(configs, found, strict=True)]
        return [times[tuner].pop(0)[1]] * 3

    def check_own_disk_cache(tuner: Any, tuning_key: Any, configs: Any, bench_fn: Callable[[], None]) -> bool:
        """Triton's cache does not know which timer chose a winner."""
        if session.retune or session.store:
            bench_fn()
            return False
        own_key = (*tuning_key, "hiptime") if tuning_key else tuning_key

        def bench_under_own_key() -> None:
            bench_fn()
            tuner.cache[own_key] = tuner.cache[tuning_key]

        was_cached = check_disk_cache(tuner, own_key, configs, bench_under_own_key)
        tuner.cache[tuning_key] = tuner.cache.pop(own_key)
        return bool(was_cached)

    bench_by_race.__wrapped__ = bench  # type: ignore[attr-defined]
    hooks.replace(Autotuner, "prune_configs", prune_and_remember)
    hooks.replace(Autotuner, "_bench", bench_by_race)
    hooks.replace(Autotuner, "check_disk_cache", check_own_disk_cache)


def tune_launches(
    tuner: Any, args: Sequence[Any], keywords: Mapping[str, Any], configs: Sequence[Any], options: Mapping[str, Any]
) -> Report:
    """For `hiptime.tune`. A store takes the winner as `enable` keeps it."""
    for name in options.keys() & {"strict", "journal", "devices", "timeout", "dump", "explain", "objective", "arch"}:
        raise InputError(f"a kernel with hooks is launched by Triton, in this process; leave out {name}")
    keywords = {"warmup": False, **keywords}
    with _overriding(tuner, nargs=dict(zip(tuner.arg_names, args, strict=False))):
        race = _race(tuner, args, keywords, configs, {**options, "store": None})
        report = race.run()
        if options.get("store") is not None and report.best:
            _native.Store(options["store"]).create()
            Kept(options["store"], _problem(tuner, keywords), race.ctx).replace(report)
    report._config_at = lambda params: configs[points_of(configs).index(params)]
    return report
