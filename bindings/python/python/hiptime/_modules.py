"""Gives PyTorch's modules the same parameters, with values that none of them can have known."""

import sys
from typing import Any

# The least and the most that a value is multiplied by. Zeros have the difference from 1 added instead.
_FACTORS = (0.5, 1.5)


def is_module(function: object) -> bool:
    return "torch" in sys.modules and isinstance(function, sys.modules["torch"].nn.Module)


def _weights(module: Any) -> dict[str, Any]:
    """Its parameters, and a norm's statistics. Other buffers are masks and tables, which must stay."""
    statistics = {name: buffer for name, buffer in module.named_buffers() if "running_" in name}
    weights = {**dict(module.named_parameters()), **statistics}
    return {name: weight.detach() for name, weight in weights.items() if weight.is_floating_point() and weight.numel()}


def _as_it_is(weight: Any) -> Any:
    return weight


def _transposed(weight: Any) -> Any:
    return weight.mT if weight.dim() > 1 else weight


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
            weight.copy_(values * factors if values.any() else factors - 1)

    def give_to(self, new: Any) -> None:
        """Parameters are paired by their names, else by the values that they had, else in order."""
        own, drawn = _weights(new), dict(self._drawn)
        # A module may keep a weight as a buffer, or transposed.
        others = {
            name: buffer for name, buffer in new.named_buffers() if buffer.is_floating_point() and name not in own
        }

        def had_values(weight: Any, other: str) -> Any:
            for arrange in (_as_it_is, _transposed):
                before = arrange(self._before[other])
                if weight.numel() == before.numel() and weight.flatten().equal(before.to(weight).flatten()):
                    return arrange(drawn[other])
            return None

        def by_name_and_values(name: str, weight: Any, other: str) -> Any:
            return had_values(weight, other) if name == other else None

        def by_name(name: str, weight: Any, other: str) -> Any:
            return drawn[other] if name == other and weight.numel() == drawn[other].numel() else None

        def by_values(_: str, weight: Any, other: str) -> Any:
            return had_values(weight, other)

        def by_shape(_: str, weight: Any, other: str) -> Any:
            return drawn[other] if weight.shape == drawn[other].shape else None

        rules = [(own, by_name_and_values), (own, by_name), (own, by_values), (others, by_values), (own, by_shape)]
        for unpaired, values_for in rules:
            for name, weight in [*unpaired.items()]:
                for other in drawn:
                    if (values := values_for(name, weight, other)) is not None:
                        self._changed.append((weight, weight.clone()))
                        weight.copy_(values.reshape(weight.shape))
                        del unpaired[name], drawn[other]
                        break

    def restore(self) -> None:
        for weight, before in reversed(self._changed):
            weight.copy_(before)
