"""Timers for compilers that take one."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .._devices import on_stream, open_device
from .._errors import InputError
from .._timing import measure, warn_of
from .._triton import quantile
from ._racing import Launches, Race


def _check_count(name: str, count: int, least: int) -> None:
    if not isinstance(count, int) or count < least:
        raise InputError(f"{name} is {count!r}; give a number of calls, {least} or more")


def helion(fns: Sequence[Callable[[], object]], *, repeat: int, desc: str | None = None) -> list[float]:
    """For `@helion.kernel(autotune_benchmark_fn=...)`: races the functions on a cold cache, and gives milliseconds.

    It spends at most what `repeat` calls of each would take. The winner has the least time, and a failure infinity.
    """
    _check_count("repeat", repeat, 1)
    if not fns:
        return []
    race = Race(on_stream(open_device()), Launches(fns), [*map(str, range(len(fns)))], most_calls=repeat)
    return race.times_ms(race.run())


def flydsl(
    call: Callable[[], object], warmup: int = 5, rep: int = 25, quantiles: Sequence[float] | None = None
) -> float | list[float]:
    """For FlyDSL's `@autotune(do_bench=...)`: the median of `rep` calls on a warm cache, in milliseconds.

    `warmup` and `rep` are counts of calls, as FlyDSL means them. With `quantiles` it gives a list of those.
    """
    _check_count("warmup", warmup, 0)
    _check_count("rep", rep, 1)
    for _ in range(warmup):
        call()
    measured = measure(call, method="event-list", n=rep)
    warn_of(measured)
    times = [micros / 1e3 for micros in measured.samples_us]
    if quantiles:
        return [quantile(times, fraction) for fraction in quantiles]
    return quantile(times, 0.5)
