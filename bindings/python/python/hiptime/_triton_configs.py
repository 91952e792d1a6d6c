"""Triton's configs as the points of a space, and back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ._params import Value, plain

# They are fields of a config, and not among its keywords.
_FIELDS = ("num_warps", "num_stages", "num_ctas", "maxnreg", "ir_override")
_ABSENT = "None"


def are_configs(space: object) -> bool:
    return isinstance(space, list | tuple) and bool(space) and all(hasattr(each, "all_kwargs") for each in space)


def config_from(params: Mapping[str, Any]) -> Any:
    from triton import Config

    given = {name: value for name, value in params.items() if value != _ABSENT}
    fields = {name: given.pop(name) for name in _FIELDS if name in given}
    return Config(given, **fields)


def points_of(configs: Sequence[Any]) -> list[dict[str, Value]]:
    """Each has every name that any config has. Where the values of a name differ in type, they are all text."""
    given = [config.all_kwargs() for config in configs]
    points: list[dict[str, Value]] = [{} for _ in configs]
    for name in dict.fromkeys(name for keywords in given for name in keywords):
        values = [plain(keywords.get(name)) for keywords in given]
        is_mixed = len({isinstance(value, str) for value in values}) > 1
        for point, value in zip(points, values, strict=True):
            point[name] = str(value) if is_mixed else value
    return points


class ConfigSpace:
    """The space whose points are just these configs."""

    def __init__(self, configs: Sequence[Any]) -> None:
        points = points_of(configs)
        self.axes = {name: [*dict.fromkeys(point[name] for point in points)] for name in points[0]}
        # A rule for each axis lets the library leave out whole branches.
        self.rules = [_rule(points, [*self.axes][: depth + 1]) for depth in range(1, len(self.axes))]
        self._configs = {tuple(point.values()): config for point, config in zip(points, configs, strict=True)}

    def config_at(self, params: Mapping[str, Any]) -> Any:
        return self._configs[tuple(params[name] for name in self.axes)]


def _rule(points: Sequence[Mapping[str, Value]], names: Sequence[str]) -> str:
    name, *later = names
    branches = []
    for value in dict.fromkeys(point[name] for point in points):
        rest = f" and ({_rule([point for point in points if point[name] == value], later)})" if later else ""
        branches.append(f"{name} == {value!r}{rest}")
    return " or ".join(branches)
