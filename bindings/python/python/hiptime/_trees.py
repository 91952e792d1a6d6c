"""Arguments and results that hold their tensors in lists, tuples, dicts and dataclasses."""

import copy
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ._arguments import Marked


def _is_record(value: object) -> bool:
    return dataclasses.is_dataclass(value) and not isinstance(value, type)


def _children(name: str, value: Any) -> dict[Any, tuple[str, Any]] | None:
    """Each with its name, by its key. None for a leaf."""
    if isinstance(value, Mapping):
        return {key: (f"{name}[{key!r}]", item) for key, item in value.items()}
    if isinstance(value, list | tuple) and not isinstance(value, Marked):
        return {index: (f"{name}[{index}]", item) for index, item in enumerate(value)}
    if _is_record(value):
        return {field.name: (f"{name}.{field.name}", getattr(value, field.name)) for field in dataclasses.fields(value)}
    return None


def leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """With names such as `result[0].loss`."""
    if (children := _children(name, value)) is not None:
        for child in children.values():
            yield from leaves(*child)
    elif value is not None:
        yield name, value


def replaced(name: str, value: Any, replace: Callable[[str, Any], Any]) -> Any:
    """With what `replace` gives for each leaf. A container in which nothing changes stays the very same."""
    if (children := _children(name, value)) is None:
        return replace(name, value)
    new = {key: replaced(*child, replace) for key, child in children.items()}
    if all(new[key] is child for key, (_, child) in children.items()):
        return value
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))(new.values())
    return dataclasses.replace(value, **new) if _is_record(value) else _updated(value, new)


def _updated(mapping: Any, items: dict[Any, Any]) -> Any:
    updated = copy.copy(mapping) if isinstance(mapping, dict) else dict(mapping)
    updated.update(items)
    return updated
