"""The values of params, as the library takes them."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from ._arguments import is_numpy

Value: TypeAlias = bool | int | float | str


def plain(value: Any) -> Value:
    """Anything else, such as a tuple or a type, is known by its text."""
    value = value.item() if is_numpy(value, "generic") else value
    return value if isinstance(value, Value) else str(value)


def plain_params(params: Mapping[str, Any]) -> dict[str, Value]:
    return {name: plain(value) for name, value in params.items()}


def text_of(value: Any) -> str:
    """Booleans, NumPy's too, become 0 and 1, which C++ understands."""
    return {"True": "1", "False": "0"}.get(str(value), str(value))


def as_text(params: Mapping[str, Any] | None) -> list[tuple[str, str]]:
    return [(name, text_of(value)) for name, value in (params or {}).items()]
