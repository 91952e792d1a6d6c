"""Tracing and capturing the kernels of another program."""

import json
import os
import shlex
from collections.abc import Mapping, Sequence

from . import _native
from ._options import PathLike, worker_command
from ._results import Capture, Report, report_from

Command = str | os.PathLike[str] | Sequence[PathLike]
Environment = Mapping[str, str] | None


def _application(
    command: Command, cwd: PathLike | None, env: Environment
) -> tuple[list[str], PathLike | None, list[tuple[str, str]] | None]:
    if isinstance(command, str):
        command = shlex.split(command)
    words = [command] if isinstance(command, os.PathLike) else command
    return [os.fspath(word) for word in words], cwd, None if env is None else [*env.items()]


def trace(
    command: Command, *, chrome: PathLike | None = None, cwd: PathLike | None = None, env: Environment = None
) -> Report:
    """Runs an application, and gives a result for each of its kernels at each launch shape, the largest total first.

    `command` is a list of words, or a string to split into them; no shell sees it. `cwd` and `env` are as in
    `subprocess`. An application that fails still gets its report, whose `application` says how it ended.
    """
    return report_from(_native.trace(_application(command, cwd, env), chrome))


def capture(
    command: Command,
    out: PathLike = "case",
    *,
    kernel: str = "*",
    launch: int = 0,
    count: int = 1,
    max_bytes: int | None = None,
    whole: bool = False,
    timeout: float | None = None,
    cwd: PathLike | None = None,
    env: Environment = None,
) -> Capture:
    """Runs an application, and writes launches that match `kernel` into the new folder `out`, as a program file."""
    application = _application(command, cwd, env)
    return Capture(
        json.loads(
            _native.capture(application, out, (kernel, launch, count), (max_bytes, whole, timeout), worker_command())
        )
    )
