"""Moves the values of a NumPy array or a PyTorch tensor to another range."""

from typing import Any

from ._arguments import is_numpy


def _widened(tensor: Any) -> Any:
    """None unless it holds floats."""
    if is_numpy(tensor, "ndarray"):
        return tensor.astype("f8") if tensor.dtype.kind == "f" else None
    return tensor.detach().double() if hasattr(tensor, "is_floating_point") and tensor.is_floating_point() else None


def _is_finite(values: Any) -> Any:
    return abs(values) < float("inf")


def may_be_moved(tensor: Any) -> bool:
    """Whole numbers are taken for labels, masks or counts."""
    if (values := _widened(tensor)) is None:
        return False
    values = values[_is_finite(values)]
    return bool((values != values.round()).any() and values.min() < values.max())


def moved(tensor: Any, low: float, high: float) -> Any:
    """A copy that spans the range. Equal values stay equal, and zeros and infinities stay, so a structure survives."""
    values = _widened(tensor)
    finite = values[_is_finite(values)]
    least, span = float(finite.min()), float(finite.max() - finite.min())
    chosen = _is_finite(values) & (values != 0)
    values = values * 1
    values[chosen] = low + (values[chosen] - least) * ((high - low) / (span or 1))
    if is_numpy(tensor, "ndarray"):
        return values.astype(tensor.dtype)
    return values.to(tensor.dtype).requires_grad_(tensor.requires_grad)
