"""Puts hiptime under the tuners of torch.compile and Triton, and gives Helion and FlyDSL a timer.

```python
hiptime.autotune.enable(store="tuned.db")
```
"""

from __future__ import annotations

import importlib.util
import os
from contextlib import AbstractContextManager, ExitStack

from .._errors import InputError, UnavailableError
from .._options import PathLike
from .._stores import Store
from . import _inductor, _triton
from ._session import Choice, Session
from ._timers import flydsl, helion

__all__ = ["Choice", "choices", "disable", "enable", "flydsl", "helion"]

_patches = ExitStack()
_choices: list[Choice] = []


class _Enabled(AbstractContextManager[None]):
    def __enter__(self) -> None:
        return None

    def __exit__(self, *_: object) -> None:
        disable()


def enable(
    store: PathLike | None = None,
    *,
    retune: bool = False,
    check: bool = True,
    trials: int = 128,
    inductor: bool | None = None,
    triton: bool | None = None,
) -> AbstractContextManager[None]:
    """Has hiptime time the candidates of TorchInductor and of every `@triton.autotune`, until `disable`.

    A `store` keeps the winners for later processes, and with `retune` those in it are raced again. `check` holds the
    outputs of a Triton kernel's configs against each other. Of more than `trials` configs, a model chooses so many.
    `inductor` and `triton` say which to reach, by default those that are installed. A version whose hooks do not fit
    raises UnavailableError. The result is also a context manager.
    """
    if not isinstance(trials, int) or trials < 1:
        raise InputError(f"trials is {trials!r}; allow at least one config")
    asked = {"torch": (inductor, _inductor.install), "triton": (triton, _triton.install)}
    chosen = [install for package, (wanted, install) in asked.items() if _is_chosen(package, wanted)]
    if not chosen:
        raise UnavailableError("there is no tuner to reach; install torch or triton")
    disable()
    _choices.clear()
    if store is not None:
        Store(store)._store.create()
    session = Session(None if store is None else os.path.abspath(store), retune, check, trials, _choices)
    with ExitStack() as patches:
        for install in chosen:
            install(session, patches)
        _patches.push(patches.pop_all())
    return _Enabled()


def _is_chosen(package: str, wanted: bool | None) -> bool:
    is_installed = getattr(importlib.util.find_spec(package), "origin", None) is not None
    if wanted and not is_installed:
        raise UnavailableError(f"{package} is not installed")
    return is_installed and wanted is not False


def disable() -> None:
    """Gives the compilers their own timers back. What they have chosen meanwhile stays."""
    _patches.close()


def choices() -> list[Choice]:
    """What was timed and chosen since `enable`, in order."""
    return list(_choices)
