"""Replaces other packages' private functions, if they are what they are taken for."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from contextlib import ExitStack
from types import CodeType
from typing import Any
from unittest import mock

from .._errors import UnavailableError


def _names_in(code: CodeType) -> Iterator[str]:
    yield from (*code.co_names, *code.co_varnames)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


class Hooks:
    """`package` is a name with its version. `patches` puts everything back when it is closed."""

    def __init__(self, package: str, patches: ExitStack) -> None:
        self._package, self._patches = package, patches

    def unfit(self, cause: str) -> UnavailableError:
        return UnavailableError(f"hiptime cannot reach the tuner of {self._package}: {cause}")

    def expect(self, owner: Any, name: str, *uses: str) -> Any:
        """Gives a function whose arguments or code have these names."""
        place = f"{getattr(owner, '__name__', type(owner).__name__)}.{name}"
        function = getattr(owner, name, None)
        if not callable(function):
            raise self.unfit(f"it has no {place}")
        if missing := uses and set(uses) - set(_names_in(inspect.unwrap(function).__code__)):
            raise self.unfit(f"{place} does not use {', '.join(sorted(missing))}")
        return function

    def replace(self, owner: Any, name: str, value: Any) -> None:
        self._patches.enter_context(mock.patch.object(owner, name, value))

    def set_items(self, mapping: Any, items: dict[str, Any]) -> None:
        for key, value in items.items():
            if key in mapping:
                self._patches.callback(mapping.__setitem__, key, mapping[key])
            else:
                self._patches.callback(mapping.pop, key, None)
            mapping[key] = value
