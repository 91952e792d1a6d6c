"""Comparing functions in worker processes, one for each new function."""

from __future__ import annotations

import dataclasses
import pickle
import subprocess
import sys
from collections.abc import Callable, Sequence
from multiprocessing import Pipe

from . import _native
from ._errors import Error, FaultError, InputError, LaunchTimeoutError
from ._functions import Comparing
from ._grader import Ended, Job, Limits, Outcome, Raised, Turn
from ._results import Report, report_from
from ._sending import Surroundings, pickled

# It finds this very package, whatever the caller's path is.
_START = "import sys; sys.path[:] = sys.argv[2:]; from hiptime._grader import serve; serve(int(sys.argv[1]))"


def compare_in_workers(comparing: Comparing, functions: Sequence[Callable[..., object]]) -> Report:
    options = comparing.options
    if options.get("stream") is not None:
        raise InputError("a stream belongs to this process; leave it out, or give isolate=False")
    grading = _native.Grading(comparing.names, *comparing.settings(), None)
    timeout, compile_timeout = grading.timeouts
    is_only_limit = options.get("timeout") is not None and options.get("compile_timeout") is None
    job = Job(
        Surroundings.here(),
        pickle.dumps(None) if comparing.inputs is None else pickled(comparing.inputs, "inputs"),
        pickled(dataclasses.replace(comparing, inputs=None), "an option or a value of the sweep"),
        pickled(functions[0], comparing.names[0]),
        grading.seed,
        comparing.task_at(0).forms(grading.seed),
        Limits(timeout, timeout if is_only_limit else timeout + compile_timeout),
    )
    sent = [*map(_pickled_or_why_not, functions[1:], comparing.names[1:])]
    if isinstance(sent[0], InputError) and all(isinstance(each, InputError) for each in sent):
        raise sent[0]
    own, theirs = Pipe()
    command = [sys.executable, "-c", _START, str(theirs.fileno()), *job.surroundings.path]
    # Closing the connection ends it, and it ends its workers.
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], start_new_session=True), own:
        theirs.close()

        def grade(index: int, function: bytes | InputError) -> bytes | tuple[str, str]:
            if isinstance(function, InputError):
                return "launch-error", str(function)
            own.send(Turn(index, function, comparing.shares_parameters([functions[0], functions[index]])))
            return _result_of(own.recv(), comparing.names[0])

        try:
            own.send(job)
            outcomes = [grade(index, function) for index, function in enumerate(sent, 1)]
            old_alone = None if any(isinstance(outcome, bytes) for outcome in outcomes) else grade(0, b"")
        except (EOFError, ConnectionError) as error:
            raise Error("the process that starts the workers has ended; its message is above") from error
    return report_from(grading.report(outcomes, old_alone if isinstance(old_alone, bytes) else None))


def _pickled_or_why_not(function: object, name: str) -> bytes | InputError:
    try:
        return pickled(function, name)
    except InputError as error:
        return error


def _result_of(outcome: Outcome, old_name: str) -> bytes | tuple[str, str]:
    """What went wrong before the new function had run is the task's own fault, and is raised."""
    if isinstance(outcome, bytes):
        return outcome
    if isinstance(outcome, Raised):
        if outcome.had_new_run:
            return "launch-error", f"after it had run, the old one or the inputs raised {outcome.summary}"
        raise pickle.loads(outcome.error) from Error(f"in the worker process:\n{outcome.traceback}")
    assert isinstance(outcome, Ended)
    if outcome.had_new_run:
        return outcome.status, outcome.cause
    raise (LaunchTimeoutError if outcome.status == "timeout" else FaultError)(f"{old_name}: {outcome.cause}")
