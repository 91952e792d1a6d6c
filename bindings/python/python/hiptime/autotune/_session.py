"""Makes a compiler's choice, by a race or from a store, and keeps a record of it."""

from __future__ import annotations

import json
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .. import _native
from .._errors import Error, OutputWarning
from .._results import Report
from .._spaces import Space
from ._racing import Race


class Choice(dict[str, Any]):
    """A record with `kernel`, `key`, `config`, `time_us`, `source` and `report`, as keys and as attributes.

    `source` is "tuned", "store", or "timed" for a lone figure that a compiler asked for. `report` is the race's.
    """

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class Problem(NamedTuple):
    kernel: str
    key: Any
    # It changes with the kernel's code, and with its compiler.
    source: str


@dataclass
class Session:
    store: str | None
    retune: bool
    check: bool
    trials: int
    choices: list[Choice]

    def choose(self, problem: Problem, race: Race, configs: Sequence[Any]) -> list[float]:
        """Gives each config's time in milliseconds."""
        kept = None if self.store is None else Kept(self.store, problem, race.ctx)
        if kept and not self.retune and kept.name in race.names:
            self.note(problem, configs[race.names.index(kept.name)], kept.time_us, "store", None)
            return [kept.time_us / 1e3 if name == kept.name else math.inf for name in race.names]
        report = race.run()
        warn_of_outputs(problem.kernel, report)
        if report.best:
            self.note(problem, configs[race.names.index(report.best.name)], report.best.time_us, "tuned", report)
            if kept:
                kept.replace(report)
        return race.times_ms(report)

    def note(self, problem: Problem, config: Any, time_us: float | None, source: str, report: Report | None) -> None:
        record = Choice(kernel=problem.kernel, key=problem.key, config=config, time_us=time_us, source=source)
        self.choices.append(Choice(record, report=report))


def warn_of_outputs(kernel: str, report: Report) -> None:
    if wrong := [result for result in report.results if result.status == "wrong"]:
        names = "; ".join(result.name for result in wrong)
        warnings.warn(
            f"{kernel}: these configs were left out: {names}. For the first, {wrong[0].error}",
            OutputWarning,
            stacklevel=2,
        )
    for warning in report.warnings:
        if warning["code"] == "unchecked":
            warnings.warn(f"{kernel}: {warning['message']}", OutputWarning, stacklevel=2)


class Kept:
    """The winner that a store has for one problem.

    Its space has one axis, whose values are placeholders. So the winner stays when the list of configs changes.
    """

    def __init__(self, path: str, problem: Problem, ctx: _native.Context) -> None:
        self._store = _native.Store(path)
        self._problem = {"kernel": problem.kernel, "key": str(problem.key)}
        self._space = Space({"config": ["one", "another"]}, (), self._problem, problem.source.encode()).native
        found = json.loads(self._store.winners(self._space, ctx).lookup({}) or "{}")
        self.name: str = found["params"]["config"] if found.get("exact") else ""
        self.time_us: float = found.get("time_us", math.inf)

    def replace(self, report: Report) -> None:
        data = report.to_dict()
        if self.name and all(result["name"] != self.name for result in data["results"]):
            # A store would keep a quicker winner that is no longer among the configs.
            data["results"].append({**data["best"], "name": self.name, "status": "slower"})
        for result in [*data["results"], data["best"]]:
            result["params"] = {**self._problem, "config": result["name"]}
        data["tuning"]["family"] = self._space.family()
        try:
            self._store.add(self._space, json.dumps(data))
        except Error as error:
            warnings.warn(f"the winner of {self._problem['kernel']} was not stored: {error}", stacklevel=2)
