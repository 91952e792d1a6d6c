"""Times HIP kernels, ops, programs and Python functions on the device, and says how sure the figure is."""

from ._applications import capture, trace
from ._arguments import fixed, out, reset, scratch, struct
from ._comparing import compare
from ._counters import TimeCounter
from ._devices import devices, spin, synchronize
from ._errors import (
    CompileError,
    DeviceError,
    Error,
    FaultError,
    InconclusiveError,
    InputError,
    LaunchTimeoutError,
    MismatchError,
    OutOfMemoryError,
    OutputWarning,
    TimingWarning,
    UnavailableError,
    WrongOutputError,
)
from ._native import VERSION as __version__
from ._programs import Program, convert, inspect
from ._results import Capture, Comparison, Gate, Measurement, Report
from ._spaces import Search
from ._stores import Store, Winner, Winners
from ._sweeps import sweep
from ._timers import Timer, Timers, get_timers, set_timers
from ._timing import fuzz, measure, peaks, time_kernel, time_loop, time_op, time_program
from ._triton import do_bench
from ._tuning import tune

__all__ = [
    "Capture",
    "Comparison",
    "CompileError",
    "DeviceError",
    "Error",
    "FaultError",
    "Gate",
    "InconclusiveError",
    "InputError",
    "LaunchTimeoutError",
    "Measurement",
    "MismatchError",
    "OutOfMemoryError",
    "OutputWarning",
    "Program",
    "Report",
    "Search",
    "Store",
    "TimeCounter",
    "Timer",
    "Timers",
    "TimingWarning",
    "UnavailableError",
    "Winner",
    "Winners",
    "WrongOutputError",
    "__version__",
    "capture",
    "compare",
    "convert",
    "devices",
    "do_bench",
    "fixed",
    "fuzz",
    "get_timers",
    "inspect",
    "measure",
    "out",
    "peaks",
    "reset",
    "scratch",
    "set_timers",
    "spin",
    "struct",
    "sweep",
    "synchronize",
    "time_kernel",
    "time_loop",
    "time_op",
    "time_program",
    "trace",
    "tune",
]


def __getattr__(name: str) -> object:
    # These reach into other packages, so they load on first use.
    if name in ("autotune", "kernel_tuner"):
        import importlib

        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
