"""The `hiptime` command."""

import signal
import sys

from . import _native
from ._options import worker_command


def main() -> int:
    # Python's handler only sets a flag, which the command would never read.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["hiptime", *sys.argv[1:]], worker_command())


if __name__ == "__main__":
    sys.exit(main())
