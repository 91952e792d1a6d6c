"""A race in parts: what one device is sent, and how the parts' reports become one."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from . import _native
from ._arguments import Binder
from ._devices import open_device
from ._options import TuneOptions, native_options, race_options

# Of each shard's winner and those level with it, how many go to the final.
_FINALISTS_PER_SHARD = 4


class SpaceFile(NamedTuple):
    """A program file as text, so that a node reads only the files which it names."""

    path: str
    text: str
    params: list[tuple[str, str]]

    def open(self, pinned: Sequence[tuple[str, str]] = ()) -> _native.ProgramFile:
        return _native.ProgramFile(self.path, self.text, [*self.params, *pinned])


@dataclass(frozen=True)
class Race:
    """All that a device needs to race any of the candidates. It can be pickled."""

    field: SpaceFile | list[_native.Program]
    expect: Mapping[str, Any]
    reference: _native.Program | None
    options: Mapping[str, Any]

    def run(self, places: Sequence[int]) -> dict[str, Any]:
        """Races the candidates at `places` here. The results are in the order of the places, which must ascend."""
        ctx = open_device(self.options.get("device"))
        binder, settings = Binder(None), native_options(self.options, TuneOptions)
        expected = [(name, binder.expectation(value)) for name, value in self.expect.items()]
        race = race_options(expected, self.reference, places, self.options)
        if isinstance(self.field, SpaceFile):
            report = _native.tune_file(ctx, self.field.open(), race, settings, [])
        else:
            report = _native.tune(ctx, self.field, race, settings, [])
        return {**json.loads(report), "host": os.uname().nodename}


class Shard(NamedTuple):
    """Some candidates, and the report of their race on one device."""

    places: Sequence[int]
    report: dict[str, Any]

    def results(self) -> dict[int, dict[str, Any]]:
        return dict(zip(self.places, self.report["results"], strict=True))

    def finalists(self) -> list[int]:
        """The winner first."""
        best, ties = self.report.get("best"), self.report["tuning"]["ties"]
        winner = [place for place, result in self.results().items() if result == best][:1]
        level = [place for place, result in self.results().items() if result["name"] in ties and "error" not in result]
        return list(dict.fromkeys(winner + level))[:_FINALISTS_PER_SHARD]


def merge(heats: Sequence[Shard], final: Shard | None) -> dict[str, Any]:
    """One report, in which only the finalists have times: the others' are from other devices, and stay in `shards`."""
    results: dict[int, dict[str, Any]] = {}
    for heat in heats:
        for place, result in heat.results().items():
            status = "slower" if result["status"] == "ok" else result["status"]
            untimed: dict[str, Any] = {"time_us": None, "ci95_us": None, "samples_us": [], "host_us": None, "steps": []}
            results[place] = {**result, **untimed, "status": status}
    for place, result in final.results().items() if final else ():
        spent = {key: result[key] + results[place][key] for key in ("launches", "device_ms")}
        results[place] = {**result, **spent}

    reports = [shard.report for shard in [*heats, final] if shard]
    first, last = reports[0], reports[-1]
    spent = {key: sum(report["tuning"][key] for report in reports) for key in ("compile_ms", "check_ms", "measure_ms")}
    merged = {
        **last,
        "results": [results[place] for place in sorted(results)],
        "tuning": {**last["tuning"], **spent, "checked_against": first["tuning"]["checked_against"]},
        "warnings": list({each["code"]: each for report in reports for each in report.get("warnings", [])}.values()),
        "shards": [heat.report for heat in heats],
    }
    if final and "best" in final.report:
        merged["best"] = results[final.finalists()[0]]
    return merged
