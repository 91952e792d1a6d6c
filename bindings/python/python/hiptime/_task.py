"""What new functions are held to: the old one, on inputs from a seed."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

from . import _native, _outputs
from ._devices import open_device
from ._errors import InputError
from ._options import by_output
from ._outputs import View

Inputs: TypeAlias = Callable[..., Any]
_DRAWS_TO_BE_SURE = 4


class Arguments(NamedTuple):
    positional: tuple[Any, ...]
    by_name: dict[str, Any]
    views: dict[str, View]

    def give_to(self, function: Callable[..., object]) -> object:
        return function(*self.positional, **self.by_name)


class Task:
    """One point of a sweep. Making it runs the old function, to learn what its outputs are."""

    def __init__(
        self, old: Callable[..., object], inputs: Callable[[int], Any] | None, seed: int, options: Mapping[str, Any]
    ) -> None:
        self.old, self.seed, self._inputs = old, seed, inputs
        self.warnings: dict[str, str] = {}
        arguments, untouched = self.draw(seed), self.draw(seed)
        for name, view in arguments.views.items():
            other = untouched.views.get(name)
            if not _outputs.are_equal(view, other):
                raise InputError(f"inputs({seed}) gave two different `{name}`; draw every value from the seed")
        self.shared = [
            name
            for name, view in arguments.views.items()
            if view.tensor and view.address == untouched.views[name].address
        ]
        returned = _outputs.of_result(arguments.give_to(old), arguments.views)
        self.gpu = next((view.gpu for view in [*arguments.views.values(), *returned.values()] if view.gpu), None)
        self.wait()
        self.in_place = [
            name for name, view in arguments.views.items() if not _outputs.are_equal(view, untouched.views[name])
        ]
        self.expected = self.outputs(returned, arguments)
        self.is_on_host = self.gpu is None and bool(inputs or returned)
        self.comparer = _native.Comparer(self._tolerances(options))
        small = {name: _native.Comparer.draws_for(view.tensor) for name, view in self.expected.items() if view.tensor}
        for draw in range(max(small.values(), default=0) if inputs else 0):
            for name, view in self.run(old, self.draw(self._other_seed(draw))).items():
                if view.tensor:
                    self.comparer.learn(name, view.tensor)

    def _other_seed(self, draw: int) -> int:
        return (self.seed + 1 + draw) % 2**31

    def _tolerances(self, options: Mapping[str, Any]) -> _native.Tolerances:
        def name_of(key: Any) -> str | None:
            name = key if key is None or key in self.expected else f"result[{key!r}]"
            if name is not None and name not in self.expected:
                raise InputError(f"a tolerance names {key!r}, and the outputs are {', '.join(self.expected)}")
            return name

        rtol, atol = (
            [(name_of(key), value) for key, value in by_output(options.get(kind))] for kind in ("rtol", "atol")
        )
        return _native.Tolerances(rtol, atol)

    def draw(self, seed: int) -> Arguments:
        """A mapping is keyword arguments, a list or a tuple positional ones, and anything else the only one."""
        made = self._inputs(seed) if self._inputs else ()
        if isinstance(made, Mapping):
            arguments = Arguments((), dict(made), _outputs.of_arguments(made))
        else:
            positional = tuple(made) if isinstance(made, list | tuple) else (made,)
            arguments = Arguments(positional, {}, _outputs.of_arguments(positional))
        for gpu in {view.gpu for view in arguments.views.values() if view.gpu}:
            open_device(gpu).synchronize()
        return arguments

    def wait(self) -> None:
        """Waits for all of the device's streams."""
        if self.gpu:
            open_device(self.gpu).synchronize()

    def outputs(self, returned: Mapping[str, View], arguments: Arguments) -> dict[str, View]:
        return {**returned, **{name: arguments.views[name] for name in self.in_place if name in arguments.views}}

    def run(self, function: Callable[..., object], arguments: Arguments) -> dict[str, View]:
        returned = _outputs.of_result(arguments.give_to(function), arguments.views)
        self.wait()
        return self.outputs(returned, arguments)

    def changed_input(self, arguments: Arguments, untouched: Arguments) -> str | None:
        inputs = (name for name in arguments.views if name not in self.in_place)
        return next(
            (name for name in inputs if not _outputs.are_equal(arguments.views[name], untouched.views.get(name))), None
        )

    def examine(self, is_strict: bool) -> None:
        """Warns if a candidate could pass without doing the work."""
        if self.expected and not _outputs.compare(self.comparer, self.expected, self.expected)[1]:
            why = "the right outputs are all within the tolerance of zero, or not finite; tighten atol"
            self.warnings["checks-nothing"] = f"the task checks nothing: {why}, or give the inputs another range"
        elif is_strict:
            first, others = (
                self.draw(self.seed),
                (self.draw(self._other_seed(draw)) for draw in range(_DRAWS_TO_BE_SURE)),
            )
            for other in others:
                is_redrawn = not all(
                    _outputs.are_equal(view, other.views.get(name)) for name, view in first.views.items()
                )
                if _outputs.compare(self.comparer, self.run(self.old, other), self.expected)[0]:
                    break
            else:
                if is_redrawn:
                    why = "the right outputs are the same whatever the inputs, so a constant passes"
                    self.warnings["checks-nothing"] = f"the task checks nothing: {why}"
                else:
                    lost = "a candidate may remember or hard-code its result; every timed run was still checked"
                    self.warnings["not-redrawn"] = f"inputs gives the same values for every seed, so {lost}"
        if is_strict and self.shared:
            lost = "a candidate may change it for the old function too, or remember what follows from it"
            self.warnings.setdefault("not-redrawn", f"inputs gives the same `{self.shared[0]}` each time, so {lost}")
        self.comparer.take_check()
