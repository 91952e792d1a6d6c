"""Winners that outlive their run."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from types import MappingProxyType
from typing import Any

from . import _native
from ._devices import open_device
from ._errors import InputError
from ._options import PathLike
from ._params import as_text, plain_params
from ._spaces import Axes, Configs, Space
from ._triton_configs import config_from

_MOST_REMEMBERED = 1 << 16


@dataclass(frozen=True)
class Winner:
    """The best `params` at the problem `point`. If that is only the nearest problem, `exact` is false."""

    params: Mapping[str, Any]
    time_us: float
    exact: bool
    point: Mapping[str, Any]
    program: str
    family: str
    device: Mapping[str, Any]
    checked_against: str
    objective: str
    date: str

    @property
    def config(self) -> Any:
        """The params as a `triton.Config`."""
        return config_from(self.params)


def _winner(text: str, objects: Callable[[dict[str, Any]], dict[str, Any]] = dict) -> Winner:
    data = json.loads(text)
    # Lookups share their answers.
    data.update({name: MappingProxyType(objects(data[name])) for name in ("params", "point")})
    return Winner(**{field.name: data[field.name] for field in fields(Winner)})


class Winners:
    """The winners of one space on one device, as they were when the store was read."""

    def __init__(self, winners: _native.Winners, objects: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
        @lru_cache(_MOST_REMEMBERED, typed=True)
        def find(**problem: Any) -> Winner | None:
            found = winners.lookup(plain_params(problem))
            return None if found is None else _winner(found, objects)

        self._find = find

    def lookup(self, /, **problem: Any) -> Winner | None:
        """The winner of this problem, or else that of the nearest one which the rules allow here. It reads no file."""
        return self._find(**problem)


class Store:
    """The file that `tune(store=...)` fills."""

    def __init__(self, path: PathLike) -> None:
        self._path = os.path.abspath(path)
        self._store = _native.Store(self._path)

    def __fspath__(self) -> str:
        return self._path

    def winners(
        self,
        space: PathLike | Axes | Configs,
        params: Mapping[str, Any] | None = None,
        *,
        restrict: str | Sequence[str] = (),
        source: Any = None,
        device: str | None = None,
        arch: str | None = None,
    ) -> Winners:
        """Reads the winners of a program file, or of a space as `tune` was given it. `arch` needs no device."""
        if device is not None and arch is not None:
            raise InputError("give device or arch, and not both")
        objects: Callable[[dict[str, Any]], dict[str, Any]] = dict
        if not isinstance(space, str | os.PathLike):
            described = Space(space, restrict, params, source)
            native, objects = described.native, described.objects
        elif restrict or source is not None:
            raise InputError("a program file has its own rules and sources; leave out restrict and source")
        else:
            native = _native.ProgramFile(os.path.abspath(space), None, as_text(params)).space()
        if arch is not None:
            return Winners(self._store.winners_for_arch(native, arch), objects)
        return Winners(self._store.winners(native, open_device(device)), objects)

    def entries(self) -> list[Winner]:
        """Every entry, those of older versions of the code too."""
        return [*map(_winner, self._store.entries(None))]

    def merge(self, other: PathLike) -> int:
        """Takes another store's entries; where both have one, the quicker stays. It gives how many it took."""
        return self._store.merge(os.fspath(other))
