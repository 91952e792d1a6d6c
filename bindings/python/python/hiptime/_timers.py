"""Named timers for the sections of a running program, with Paddle's methods and units."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from . import _native
from ._devices import on_stream, open_device
from ._errors import InputError

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray


class Timer:
    """A list of intervals, in seconds. It is also a context manager.

    With events, `start` and `stop` mark the current stream and never wait. Without, they wait for the device and read
    the host's clock.
    """

    def __init__(self, name: str, use_event: bool, timer: _native.Timer, ctx: _native.Context) -> None:
        self.name = name
        self.use_event = use_event
        self._timer = timer
        self._ctx = ctx
        self._is_running = False

    def _ready_context(self) -> _native.Context:
        if self.use_event:
            return on_stream(self._ctx)
        self._ctx.synchronize()
        return self._ctx

    def start(self) -> None:
        """Begins an interval."""
        self._timer.start(self._ready_context())
        self._is_running = True

    def stop(self) -> None:
        """Ends it."""
        self._timer.stop(self._ready_context())
        self._is_running = False

    def reset(self) -> None:
        """Forgets every interval, a running one too. The capacity stays."""
        self._timer.reset()
        self._is_running = False

    @contextmanager
    def _paused(self) -> Iterator[None]:
        """A running timer on the host's clock can be read, and goes on. One with events cannot."""
        pauses = self._is_running and not self.use_event
        if pauses:
            self.stop()
        try:
            yield
        finally:
            if pauses:
                self.start()

    def elapsed(self, reset: bool = True) -> float:
        """Waits for the intervals, and gives their sum."""
        with self._paused():
            return self._timer.elapsed(reset)

    def elapsed_list(self, reset: bool = True) -> NDArray[numpy.float64]:
        """Waits for the intervals, and gives each."""
        import numpy

        with self._paused():
            return numpy.array(self._timer.elapsed_list(reset), dtype=numpy.float64)

    def pre_alloc(self, n: int) -> None:
        """Makes room for `n` intervals in all, so that `start` makes no events up to there."""
        self._timer.pre_alloc(n)

    def shrink_to_fit(self) -> None:
        """Frees the room that is not in use."""
        self._timer.shrink_to_fit()

    def size(self) -> int:
        """The intervals since the last reset."""
        return self._timer.size()

    def capacity(self) -> int:
        """The intervals that there is room for."""
        return self._timer.capacity()

    def __enter__(self) -> Timer:
        self.start()
        return self

    def __exit__(self, *raised: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<hiptime.Timer {self.name!r}, {'events' if self.use_event else 'host clock'}, size {self.size()}>"


class Timers:
    """Timers by name, on one device. It prints as a table."""

    def __init__(self, device: str | None = None) -> None:
        self._ctx = open_device(device)
        self._registry = _native.Timers(self._ctx)
        self.timers: dict[str, Timer] = {}

    def __call__(self, name: str, use_event: bool = False) -> Timer:
        """The timer of this name, made if it is new."""
        timer = self.timers.get(name)
        if timer is None:
            timer = self.timers[name] = Timer(name, use_event, self._registry.timer(name, use_event), self._ctx)
            # The name may have been used before, and taken out of the dict.
            timer.reset()
        elif timer.use_event != use_event:
            raise InputError(f"the timer {name!r} was made with use_event={timer.use_event}; ask for it the same way")
        return timer

    def log(self, names: Iterable[str], normalizer: float = 1.0, reset: bool = True) -> None:
        """Prints the named timers' totals in milliseconds, each divided by `normalizer`."""
        listed = [names] if isinstance(names, str) else list(names)
        with ExitStack() as paused:
            for name in self.timers.keys() & listed:
                paused.enter_context(self.timers[name]._paused())
            line = self._registry.log(listed, normalizer, reset)
        print(line, flush=True)

    def to_dict(self) -> dict[str, Any]:
        """The count, total, mean, least and most of each timer, in microseconds. It resets none."""
        summary: dict[str, Any] = json.loads(self._registry.report()[0])
        return summary

    def chrome_trace(self) -> str:
        """The intervals as JSON for Perfetto."""
        return self._registry.chrome_trace()

    def __str__(self) -> str:
        return self._registry.report()[1]


_global_timers: Timers | None = None


def set_timers(device: str | None = None) -> Timers:
    """Makes the global timers, in place of any earlier ones."""
    global _global_timers
    _global_timers = Timers(device)
    return _global_timers


def get_timers() -> Timers:
    """The global timers."""
    if _global_timers is None:
        raise InputError("there are no global timers yet; call set_timers() first")
    return _global_timers
