"""Results as objects. Their fields are those of a report's JSON."""

from __future__ import annotations

import copy
import json
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from . import _native
from ._options import PathLike
from ._triton_configs import config_from


def _preformatted(text: str) -> str:
    from html import escape

    return f"<pre>{escape(text)}</pre>"


def _pair(bounds: Sequence[float] | None) -> tuple[float, float] | None:
    return None if bounds is None else (bounds[0], bounds[1])


class _Result:
    def __init__(self, data: dict[str, Any]) -> None:
        self._data = data

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as in `hiptime --json`."""
        return copy.deepcopy(self._data)

    def keys(self) -> Iterable[str]:
        """With indexing, this makes `dict(result)` work."""
        return self._data.keys()

    def __getitem__(self, key: str) -> Any:
        return copy.deepcopy(self._data[key])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._data == other._data

    def _repr_html_(self) -> str:
        return _preformatted(repr(self))


class Measurement(_Result):
    """One workload's time for one run, and how sure it is. A candidate that failed has an `error` and no time."""

    def __init__(self, data: dict[str, Any], device: dict[str, Any]) -> None:
        super().__init__({"device": device, **data})
        self.name: str = data["name"]
        self.status: str = data["status"]
        self.method: str = data["method"]
        self.cache: str = data["cache"]
        self.clock: str = data.get("clock", "events")
        self.time_us: float | None = data["time_us"]
        self.ci95_us = _pair(data["ci95_us"])
        self.samples_us: list[float] = data["samples_us"]
        self.batch: int = data["batch"]
        self.launches: int = data["launches"]
        self.device_ms: float = data["device_ms"]
        self.host_us: float | None = data["host_us"]
        self.flops: float | None = data["flops"]
        self.bytes: float | None = data["bytes"]
        self.steps: list[dict[str, Any]] = data["steps"]
        self.params: dict[str, Any] = data["params"]
        self.warnings: list[dict[str, str]] = data["warnings"]
        self.error: str | None = data.get("error")
        self.check: dict[str, Any] | None = data.get("check")
        self.library: str | None = data.get("library")
        self.same_as: str | None = data.get("same_as")
        self.kernels: list[dict[str, Any]] = data.get("kernels", [])
        self.explanation: dict[str, Any] | None = data.get("explanation")
        self.accesses: list[dict[str, Any]] = data.get("accesses", [])
        self.passes_us: list[float] = data.get("passes_us", [])
        self.dispatches: dict[str, Any] | None = data.get("dispatches")
        self.burst_us: float | None = data.get("burst_us")
        self.history: list[dict[str, Any]] = data.get("history", [])
        self.traced: dict[str, Any] | None = data.get("traced")
        self.device: dict[str, Any] = self._data["device"]

    @property
    def time_ms(self) -> float | None:
        """The time in milliseconds."""
        return None if self.time_us is None else self.time_us / 1e3

    def __repr__(self) -> str:
        return _native.measurement_text(json.dumps(self._data), json.dumps(self.device))


class Comparison(_Result):
    """The new time over the old, and the verdict: faster, slower, same, unsure or incomparable.

    `old` and `new` are indices into the report's results, and `rank` counts from 1 for the quickest.
    """

    def __init__(self, data: dict[str, Any]) -> None:
        super().__init__(data)
        self.name: str = data["name"]
        self.ratio: float = data["ratio"]
        self.ci95 = _pair(data["ci95"])
        self.smallest_visible_percent: float | None = data.get("smallest_visible_percent")
        self.verdict: str = data["verdict"]
        self.old: int = data.get("old", 0)
        self.new: int = data.get("new", 1)
        self.rank: int | None = data.get("rank")

    def __repr__(self) -> str:
        return _native.comparison_text(json.dumps(self._data))


class Gate(NamedTuple):
    """`outcome` is "passed", "regression" or "undecided". `reasons` has each regression, or else each doubt."""

    outcome: str
    reasons: list[str]


class Report(_Result):
    """What `sweep`, `compare`, `tune`, `fuzz` or `trace` found. It prints as the command's tables do."""

    def __init__(self, data: dict[str, Any]) -> None:
        super().__init__(data)
        self.kind: str | None = data.get("kind")
        self.device: dict[str, Any] = data["device"]
        self.wall_ms: float = data["wall_ms"]
        self.seed: int = data.get("seed", 0)
        self.results = [Measurement(result, self.device) for result in data["results"]]
        self.comparisons = [Comparison(comparison) for comparison in data.get("comparisons", [])]
        self.best = Measurement(data["best"], self.device) if "best" in data else None
        self.winners = [Measurement(winner, self.device) for winner in data.get("winners", [])]
        self.tuning: dict[str, Any] | None = data.get("tuning")
        self.warnings: list[dict[str, str]] = data.get("warnings", [])
        self.shards = [Report(shard) for shard in data.get("shards", [])]
        self.sweep: list[str] | None = data.get("sweep")
        self.geometric_means: list[dict[str, Any]] = data.get("geometric_means", [])
        self.winner_changes: list[dict[str, Any]] = data.get("winner_changes", [])
        self.missing: list[str] = data.get("missing", [])
        self.application: dict[str, Any] | None = data.get("application")
        self._config_at: Callable[[dict[str, Any]], Any] | None = None

    @property
    def config(self) -> Any:
        """The winner of a tuning as a `triton.Config`, or None if there is none."""
        if self.best is None or self.tuning is None:
            return None
        if self._config_at:
            return self._config_at(self.best.params)
        return config_from({name: self.best.params[name] for name in self.tuning["space"]})

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_config_at": None}

    @staticmethod
    def load(path: PathLike) -> Report:
        """Reads what `save` or `hiptime --json` wrote."""
        return report_from(_native.load_report(os.fspath(path)))

    def to_json(self) -> str:
        """The report as `hiptime --json` prints it."""
        return json.dumps(self._data, indent=2)

    def save(self, path: PathLike) -> None:
        """Writes the JSON to a file, whole or not at all."""
        _native.save_report(self.to_json(), path)

    def gate(self, limit: float | None = None) -> Gate:
        """Judges the comparisons as `--fail-slower` does, against a limit in percent."""
        return Gate(*_native.gate(self.to_json(), limit))

    def to_records(self) -> list[dict[str, Any]]:
        """A flat dict for each result, its params among the keys: for `pandas.DataFrame` or `polars.DataFrame`."""
        return list(json.loads(self._as("records")))

    def to_gbench(self) -> str:
        """Google Benchmark's JSON."""
        return self._as("gbench")

    def to_bencher(self) -> str:
        """Bencher's metric format."""
        return self._as("bencher")

    def to_markdown(self) -> str:
        """A table for a pull request."""
        return self._as("markdown")

    def to_svg(self) -> str:
        """The chart that `--plot` draws."""
        return self._as("svg")

    def _as(self, form: str) -> str:
        return _native.report_as(json.dumps(self._data), form)

    def _repr_html_(self) -> str:
        return self._as("html")

    def __repr__(self) -> str:
        return _native.report_text(json.dumps(self._data))


class Capture(_Result):
    """What `capture` wrote. `program` is the path of the case's program file."""

    def __init__(self, data: dict[str, Any]) -> None:
        super().__init__(data)
        self.program: str = data["program"]
        self.kernels: list[str] = data["kernels"]
        self.buffers: list[str] = data["buffers"]
        self.bytes: int = data["bytes"]
        self.reproduced: bool = data["reproduced"]
        self.difference: str | None = data.get("difference")
        self.warnings: list[dict[str, str]] = data["warnings"]
        self.device: dict[str, Any] = data["device"]
        self.application: dict[str, Any] = data["application"]

    def __repr__(self) -> str:
        outcome = "reproduced" if self.reproduced else f"not reproduced: {self.difference}"
        warnings = "".join(f"\n  warning: {each['code']}: {each['message']}" for each in self.warnings)
        return f"{self.program}: {outcome}{warnings}"


def report_from(text: str) -> Report:
    return Report(json.loads(text))


def measurement_from(text: str) -> Measurement:
    return report_from(text).results[0]
