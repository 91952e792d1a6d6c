"""Running means of functions and scopes."""

from __future__ import annotations

import functools
import inspect
import json
import warnings
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, ParamSpec, TypeVar, cast

from . import _native
from ._devices import synchronize
from ._errors import TimingWarning

if TYPE_CHECKING:
    from logging import Logger

P = ParamSpec("P")
T = TypeVar("T")


@contextmanager
def _counting(counter: _native.Counter, with_sync: bool, logger: Logger | None) -> Iterator[None]:
    if with_sync:
        synchronize()
    scope = counter.begin()
    try:
        yield
    finally:
        if with_sync:
            synchronize()
        for line in scope.end():
            (logger.info if logger else print)(line)


class TimeCounter:
    """Counts the uses of a function or a scope, and prints their running mean on the host's clock.

    The first `warmup_interval` uses stay out of the mean, which is printed after every `log_interval` uses, or given
    to `logger`. With `with_sync`, each use waits for the device before and after.
    """

    # It has no device, so that decorating a function opens none. Each use waits for the one that is current then.
    _registry: ClassVar[_native.Timers] = _native.Timers(None)

    @classmethod
    def count_time(
        cls,
        log_interval: int = 1,
        warmup_interval: int = 1,
        with_sync: bool = True,
        *,
        name: str | None = None,
        logger: Logger | None = None,
    ) -> Callable[[Callable[P, T]], Callable[P, T]]:
        """A decorator, for coroutine functions too. No two can share a name, by default the function's own."""
        if callable(log_interval):
            raise TypeError("count_time makes the decorator; write @TimeCounter.count_time()")

        def decorate(function: Callable[P, T]) -> Callable[P, T]:
            own_name = getattr(function, "__qualname__", type(function).__name__).rpartition("<locals>.")[2]
            counter = cls._registry.counter(name or own_name, True, log_interval, warmup_interval)

            @functools.wraps(function)
            def counted(*args: P.args, **kwargs: P.kwargs) -> T:
                with _counting(counter, with_sync, logger):
                    result = function(*args, **kwargs)
                if isinstance(result, Coroutine | Generator | AsyncGenerator):
                    seen = f"{own_name} gave a {type(result).__name__}, and only making that was counted"
                    warnings.warn(f"{seen}; put profile_time around its use", TimingWarning, stacklevel=2)
                return result

            @functools.wraps(function)
            async def awaited(*args: P.args, **kwargs: P.kwargs) -> Any:
                with _counting(counter, with_sync, logger):
                    return await cast(Any, function(*args, **kwargs))

            return cast("Callable[P, T]", awaited) if inspect.iscoroutinefunction(function) else counted

        return decorate

    @classmethod
    def profile_time(
        cls,
        func_name: str,
        log_interval: int = 1,
        warmup_interval: int = 1,
        with_sync: bool = True,
        *,
        logger: Logger | None = None,
    ) -> AbstractContextManager[None]:
        """A context manager that also prints each use's own time. Uses of one name add up."""
        return _counting(cls._registry.counter(func_name, False, log_interval, warmup_interval), with_sync, logger)

    @classmethod
    def summary(cls) -> dict[str, dict[str, Any]]:
        """By name: the count, total, mean, least and most after the warm-up, in microseconds."""
        return {counter["name"]: counter for counter in json.loads(cls._registry.report()[0])["timers"]}

    @classmethod
    def clear(cls) -> None:
        """Forgets every counter, and frees the names."""
        cls._registry = _native.Timers(None)
