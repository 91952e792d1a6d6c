"""Gives PyTorch's modules the same parameters, with values that none of them can have known."""

import sys
from typing import Any

# The least and the most that a value is multiplied by. A constant has the difference from 1 added instead.
_FACTORS = (0.5, 1.5)


def is_module(function: object) -> bool:
    return "torch" in sys.modules and isinstance(function, sys.modules["torch"].nn.Module)


def _weights(module: Any) -> dict[str, Any]:
    """Its parameters, and a norm's statistics. Other buffers are masks and tables, which must stay."""
    statistics = {name: buffer for name, buffer in module.named_buffers() if "running_" in name}
    weights = {**dict(module.named_parameters()), **statistics}
    return {name: weight.detach() for name, weight in weights.items() if weight.is_floating_point() and weight.numel()}


class SharedParameters:
    """Draws the old module's parameters afresh, near what they were. `restore` puts all modules back."""

    def __init__(self, old: Any, seed: int) -> None:
        torch = sys.modules["torch"]
        self._drawn = _weights(old)
        self._before = {name: weight.clone() for name, weight in self._drawn.items()}
        self._changed = [(weight, self._before[name]) for name, weight in self._drawn.items()]
        generator = torch.Generator().manual_seed(seed)
        for weight in self._drawn.values():
            factors = torch.empty(weight.shape, device="cpu").uniform_(*_FACTORS, generator=generator).to(weight.device)
            values = weight.double()
            weight.copy_(values + factors - 1 if values.min() == values.max() else values * factors)

    def give_to(self, new: Any) -> None:
        """Parameters are paired by their names, else by the values that they had, else in order."""
        own, drawn = _weights(new), dict(self._drawn)

        def has_name(name: str, other: str) -> bool:
            return name == other

        def had_values(name: str, other: str) -> bool:
            return bool(own[name].flatten().equal(self._before[other].to(own[name]).flatten()))

        def has_shape(name: str, other: str) -> bool:
            return bool(own[name].shape == drawn[other].shape)

        for pairs_with in (has_name, had_values, has_shape):
            for name, weight in [*own.items()]:
                alike = (other for other in drawn if drawn[other].numel() == weight.numel() and pairs_with(name, other))
                if (other := next(alike, None)) is not None:
                    self._changed.append((weight, weight.clone()))
                    own.pop(name).copy_(drawn.pop(other).reshape(weight.shape))

    def restore(self) -> None:
        for weight, before in reversed(self._changed):
            weight.copy_(before)
