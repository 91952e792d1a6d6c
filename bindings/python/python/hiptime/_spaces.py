"""Spaces of params, and the model-based search on its own."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from . import _native
from ._errors import InputError
from ._params import Value, plain, plain_params
from ._sources import contents, drawn_in, is_kernel_file
from ._triton_configs import ConfigSpace, are_configs, config_from

Axes: TypeAlias = Mapping[str, Iterable[Any]]
Configs: TypeAlias = Sequence[Any]


class Space:
    """The library's space, with the caller's own objects for its values."""

    def __init__(
        self, axes: Axes | Configs, restrict: str | Sequence[str], params: Mapping[str, Any] | None, source: Any = None
    ) -> None:
        rules = [restrict] if isinstance(restrict, str) else list(restrict)
        self.configs = None
        if not isinstance(axes, Mapping):
            if not are_configs(axes):
                raise TypeError("a space is a dict with a list of values for each param, or a list of Triton's configs")
            self.configs = ConfigSpace(axes)
            axes, rules = self.configs.axes, [*self.configs.rules, *rules]
        self.names = [*axes]
        for name, values in axes.items():
            if isinstance(values, str) or not isinstance(values, Iterable):
                raise InputError(f"the values of {name} are {values!r}; give a list of them")
        if not all(isinstance(rule, str) for rule in rules):
            raise TypeError("a rule is text, like 'A * B <= 1024', so that what it rules out is never visited")
        listed = {name: [(plain(value), value) for value in values] for name, values in axes.items()}
        sources = [] if source is None else source if isinstance(source, list | tuple) else [source]
        self.native = _native.Space(
            [(name, [value for value, _ in pairs]) for name, pairs in listed.items()],
            plain_params(params or {}),
            rules,
            [*map(contents, sources)],
            [detail for source in sources for detail in drawn_in(source)],
            [os.fspath(source) for source in sources if is_kernel_file(source)],
        )
        listed.update({name: [(plain(value), value)] for name, value in (params or {}).items()})
        self._objects = {(name, repr(key)): value for name, pairs in listed.items() for key, value in pairs}

    def objects(self, params: Mapping[str, Value]) -> dict[str, Any]:
        objects = {name: self._objects.get((name, repr(value)), value) for name, value in params.items()}
        if self.configs is None or not params.keys() >= self.configs.axes.keys():
            return objects
        problem = {name: value for name, value in objects.items() if name not in self.configs.axes}
        return problem | dict(self.configs.config_at(params).all_kwargs())

    def config_at(self, params: Mapping[str, Value]) -> Any:
        """A point as a `triton.Config`."""
        if self.configs:
            return self.configs.config_at(params)
        return config_from(self.objects({name: params[name] for name in self.names}))


class Search:
    """The model-based strategy of `tune`, for a caller that compiles and times for itself.

    Several points may be asked for before any is told. The same seed and the same calls give the same points.
    """

    def __init__(
        self,
        space: Axes,
        *,
        restrict: str | Sequence[str] = (),
        params: Mapping[str, Any] | None = None,
        seed: int = 0,
    ) -> None:
        self._space = Space(space, restrict, params)
        self._search = _native.Search(self._space.native, seed)

    def ask(self) -> dict[str, Any] | None:
        """The params to try next, or None once all have been given out."""
        point = self._search.ask()
        return None if point is None else self._space.objects(point)

    def tell(self, params: Mapping[str, Any], time: float | None) -> None:
        """Takes a point's time in any one unit. None or infinity is a failure."""
        self._search.tell(plain_params(params), None if time == float("inf") else time)

    @property
    def best(self) -> tuple[dict[str, Any], float] | None:
        """The params with the least time that was told, and that time."""
        best = self._search.best()
        return None if best is None else (self._space.objects(best[0]), best[1])
