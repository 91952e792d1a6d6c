"""Compiles Triton's configs in forked processes: on all cores, and where a crash of the compiler does no harm.

Each child leaves its code in Triton's cache on disk, and this process then finds it there.
"""

from __future__ import annotations

import contextlib
import os
import signal
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable
from multiprocessing.connection import wait
from typing import Any

from .._errors import signal_name

_MOST_SECONDS = 300
_MOST_AT_ONCE = 16


class _Child:
    def __init__(self, compile: Callable[[], object]) -> None:
        self._messages = tempfile.TemporaryFile()  # noqa: SIM115
        self._ended, open_while_running = os.pipe()
        with warnings.catch_warnings():
            # Python warns of any fork beside threads. The child only compiles.
            warnings.simplefilter("ignore", DeprecationWarning)
            self._id = os.fork()
        if self._id == 0:
            try:
                os.dup2(self._messages.fileno(), 2)
                compile()
            finally:
                # An exception comes again when the parent compiles it.
                os._exit(0)
        os.close(open_while_running)
        self.deadline = time.monotonic() + _MOST_SECONDS

    def fileno(self) -> int:
        return self._ended

    def finish(self, has_ended: bool) -> str | None:
        """Gives the reason if compiling it here would be fatal too."""
        if not has_ended:
            os.kill(self._id, signal.SIGKILL)
        os.close(self._ended)
        code = 0
        # A program that ignores SIGCHLD has no exit codes.
        with contextlib.suppress(ChildProcessError):
            code = os.waitstatus_to_exitcode(os.waitpid(self._id, 0)[1])
        with self._messages as messages:
            messages.seek(0)
            said = messages.read().decode(errors="replace").strip().partition("\n")[0]
        if not has_ended:
            return f"it did not compile within {_MOST_SECONDS} s"
        how = signal_name(-code) if code < 0 else f"exit code {code}"
        return f"the compiler ended its process with {how}: {said}" if code else None


def jobs() -> int:
    return min(len(os.sched_getaffinity(0)), _MOST_AT_ONCE)


def compile_apart(compiles: Iterable[tuple[int, Callable[[], object]]]) -> dict[int, str]:
    """Gives the reason for each that crashed or hung, by its number."""
    running: dict[_Child, int] = {}
    failures = {}

    def wait_for_one() -> None:
        oldest = next(iter(running))
        ended: list[Any] = wait([*running], max(oldest.deadline - time.monotonic(), 0))  # type: ignore[list-item]
        for child in ended or [oldest]:
            number = running.pop(child)
            if reason := child.finish(bool(ended)):
                failures[number] = reason

    try:
        for number, compile in compiles:
            running[_Child(compile)] = number
            if len(running) == jobs():
                wait_for_one()
        while running:
            wait_for_one()
    finally:
        for child in running:
            child.finish(False)
    return failures
