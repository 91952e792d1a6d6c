"""Why there is no figure."""

import signal


class Error(Exception):
    """The base of hiptime's exceptions."""


class InputError(Error, ValueError):
    """An argument, a file or an option is not valid."""


class MismatchError(InputError):
    """The arguments or the launch's shape do not fit the kernel or the device, so nothing was launched."""


class UnavailableError(Error):
    """The device, its runtime, a compiler or a cluster is missing."""


class OutOfMemoryError(Error, MemoryError):
    """The buffers do not fit in the device's free memory."""


class CompileError(Error):
    """The source did not compile. The message has the compiler's diagnostics."""


class DeviceError(Error):
    """The runtime refused a call."""


class FaultError(Error):
    """A kernel crashed, or wrote outside its buffers."""


class LaunchTimeoutError(Error, TimeoutError):
    """A launch did not end in time."""


class WrongOutputError(Error):
    """The outputs are not the expected ones. The message says where, and by how much."""


class InconclusiveError(Error):
    """The check cannot tell right outputs from wrong ones. The message says why, and what to do."""


class OutputWarning(UserWarning):
    """A compiler's candidates did not all give the same outputs, or could not be compared."""


class TimingWarning(UserWarning):
    """A reason to doubt a figure that is returned as a bare number, or only printed."""


def signal_name(number: int) -> str:
    """Real-time signals have no names of their own."""
    return next((known.name for known in signal.Signals if known == number), f"signal {number}")
