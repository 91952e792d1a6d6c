"""The process that forks a worker for each graded function, and watches it. It runs none of the caller's code."""

from __future__ import annotations

import contextlib
import ctypes
import dataclasses
import mmap
import os
import pickle
import signal
import sys
import time
import traceback
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from typing import NamedTuple, NoReturn, TypeAlias

import cloudpickle

from . import _native
from ._errors import Error, InputError, signal_name
from ._functions import Comparing, Functions
from ._sending import Surroundings

_LOOK_INTERVAL = 0.02
# Between two calls a worker may also start a GPU, compile hiptime's own kernels and draw inputs.
_OWN_WORK_SECONDS = 30


class Limits(NamedTuple):
    """In seconds."""

    call: float
    first_call: float


class Job(NamedTuple):
    surroundings: Surroundings
    # These three are pickled.
    inputs: bytes
    comparing: bytes
    old: bytes
    seed: int
    # Of the inputs that the caller gets for this seed.
    forms: dict[str, str]
    limits: Limits


class Turn(NamedTuple):
    """One new function, pickled. With the number 0, the old one is timed alone."""

    number: int
    function: bytes
    shares_parameters: bool


class Ended(NamedTuple):
    status: str
    cause: str
    had_new_run: bool


class Raised(NamedTuple):
    error: bytes
    summary: str
    traceback: str
    had_new_run: bool


Outcome: TypeAlias = bytes | Ended | Raised


class _Heartbeat(ctypes.Structure):
    """As the extension writes it."""

    _fields_ = (("calls", ctypes.c_uint64 * 2), ("running", ctypes.c_uint64))

    def had_new_run(self) -> bool:
        return bool(self.calls[1])

    def limit(self, limits: Limits) -> float:
        """How long it may now stay as it is."""
        if side := self.running:
            return limits.first_call if self.calls[side - 1] == 1 else limits.call
        return (limits.call if self.had_new_run() else limits.first_call) + _OWN_WORK_SECONDS


def serve(descriptor: int) -> None:
    caller = Connection(descriptor)
    with contextlib.suppress(EOFError, ConnectionError):
        job: Job = caller.recv()
        job.surroundings.import_all()
        while True:
            caller.send(_grade(job, caller.recv(), caller))
    # Unloading PyTorch would keep the caller waiting.
    os._exit(0)


def _grade(job: Job, turn: Turn, caller: Connection) -> Outcome:
    heartbeat = _Heartbeat.from_buffer(mmap.mmap(-1, ctypes.sizeof(_Heartbeat)))
    results, workers_end = Pipe(duplex=False)
    worker = os.fork()
    if worker == 0:
        caller.close()
        _work(job, turn, heartbeat, workers_end)
    os.setpgid(worker, worker)
    workers_end.close()
    try:
        return _watch(worker, heartbeat, job.limits, results, caller)
    finally:
        # Whatever it started goes with it.
        os.killpg(worker, signal.SIGKILL)
        os.waitpid(worker, 0)


def _watch(worker: int, heartbeat: _Heartbeat, limits: Limits, results: Connection, caller: Connection) -> Outcome:
    last_seen, since = bytes(heartbeat), time.monotonic()
    while True:
        end = os.waitid(os.P_PID, worker, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        ready = wait([results, caller], _LOOK_INTERVAL)
        if caller in ready:
            raise EOFError
        if results in ready:
            with contextlib.suppress(EOFError):
                outcome: Outcome = results.recv()
                return outcome
        if end is not None:
            how = f"exit code {end.si_status}" if end.si_code == os.CLD_EXITED else signal_name(end.si_status)
            return Ended("fault", f"it ended its process, with {how}", heartbeat.had_new_run())
        if bytes(heartbeat) != last_seen:
            last_seen, since = bytes(heartbeat), time.monotonic()
        elif time.monotonic() - since > (limit := heartbeat.limit(limits)):
            cause = f"a call did not end within {limit:g} s; raise timeout if it is only slow"
            return Ended("timeout", cause, heartbeat.had_new_run())


def _work(job: Job, turn: Turn, heartbeat: _Heartbeat, results: Connection) -> NoReturn:
    outcome: Outcome
    try:
        try:
            job.surroundings.set_up()
            comparing: Comparing = dataclasses.replace(pickle.loads(job.comparing), inputs=pickle.loads(job.inputs))
            _check_inputs_are_the_callers(comparing.task_at(0).forms(job.seed), job.forms)
            sides = job.old, turn.function
            functions = Functions(lambda side: pickle.loads(sides[side]), turn.shares_parameters, job.seed)
            grading = _native.Grading(comparing.names, *comparing.settings(), job.seed)
            outcome = grading.grade(turn.number, functions, comparing.task_at, ctypes.addressof(heartbeat))
        except BaseException as error:
            summary = f"{type(error).__name__}: {error}"
            outcome = Raised(_portable(error, summary), summary, traceback.format_exc(), heartbeat.had_new_run())
        sys.stdout.flush()
        sys.stderr.flush()
        results.send(outcome)
    finally:
        os._exit(0)


def _check_inputs_are_the_callers(own: dict[str, str], callers: dict[str, str]) -> None:
    for name in own | callers:
        if own.get(name) != callers.get(name):
            raise InputError(
                f"`{name}` is {callers.get(name, 'missing')} here and {own.get(name, 'missing')} in a worker process, "
                "which imports modules anew; set a module's sizes inside `inputs`, or give isolate=False"
            )


def _portable(error: BaseException, summary: str) -> bytes:
    with contextlib.suppress(Exception):
        sent: bytes = cloudpickle.dumps(error)
        pickle.loads(sent)
        return sent
    return pickle.dumps(Error(summary))
