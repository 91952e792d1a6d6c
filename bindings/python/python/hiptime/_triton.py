"""A stand-in for `triton.testing.do_bench`."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from ._errors import InputError
from ._timing import Function, measure, name_of, warn_of

# No interval gets this tight, so the warm-up lasts as long as was asked.
_NEVER_PRECISE = 1e-9
_QUANTILE_OF_MODE = {"min": 0.0, "median": 0.5, "max": 1.0}


def quantile(times: Sequence[float], fraction: float) -> float:
    ordered = sorted(times)
    place = fraction * (len(ordered) - 1)
    below, above = ordered[math.floor(place)], ordered[math.ceil(place)]
    return below + (above - below) * (place % 1)


def do_bench(
    fn: Function,
    warmup: float = 0,
    rep: float = 100,
    grad_to_none: Iterable[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
    *,
    clock: str = "events",
) -> float | list[float]:
    """Times single calls of `fn` on a flushed cache, in milliseconds.

    It samples for at most `rep` ms: less if the median is known to 1% sooner. The first samples are dropped for as long
    as the times still fall, so no warm-up is needed; `warmup` adds one of so many ms. The
    result is the `quantiles` in their order (a float if there is one), or else by `return_mode`: min, max, mean,
    median, or all of the samples. Each reason to doubt it is a `TimingWarning`. With `clock="dispatch"`, a sample is
    the time in which the call's kernels ran.
    """
    if return_mode not in (*_QUANTILE_OF_MODE, "mean", "all"):
        raise InputError(f"unknown return_mode {return_mode!r}; write min, max, mean, median or all")
    if quantiles is not None and not all(0 <= fraction <= 1 for fraction in quantiles):
        raise InputError(f"the quantiles are {quantiles}; each must be from 0 to 1")
    if not (0 <= warmup < math.inf and 0 <= rep < math.inf):
        raise InputError(f"warmup is {warmup} and rep is {rep}; give milliseconds, 0 or more")
    name_of(fn)
    call = without_gradients(fn, grad_to_none)
    if warmup > 0:
        measure(call, max_time=max(warmup / 1e3, 1e-6), precision=_NEVER_PRECISE)
    measured = measure(call, cold=True, clock=clock, max_time=max(rep / 1e3, 1e-6))
    warn_of(measured)
    return summary_of([micros / 1e3 for micros in measured.samples_us], quantiles, return_mode)


def without_gradients(fn: Function, grad_to_none: Iterable[Any] | None) -> Function:
    tensors = list(grad_to_none) if grad_to_none is not None else []

    def call() -> None:
        for tensor in tensors:
            tensor.grad = None
        fn()

    return call if tensors else fn


def summary_of(times: list[float], quantiles: Sequence[float] | None, return_mode: str) -> float | list[float]:
    if quantiles is not None:
        values = [quantile(times, fraction) for fraction in quantiles]
        return values[0] if len(values) == 1 else values
    if return_mode in _QUANTILE_OF_MODE:
        return quantile(times, _QUANTILE_OF_MODE[return_mode])
    return times if return_mode == "all" else math.fsum(times) / len(times)
