"""What a device of a cluster is sent, to tune a shard."""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from . import _native
from ._arguments import Binder
from ._devices import open_device
from ._options import TuneOptions, native_options, race_options


class SpaceFile(NamedTuple):
    """A program file as text, so that a node reads only the files which it names."""

    path: str
    text: str
    params: list[tuple[str, str]]

    def open(self, pinned: Sequence[tuple[str, str]] = ()) -> _native.ProgramFile:
        return _native.ProgramFile(self.path, self.text, [*self.params, *pinned])


@dataclasses.dataclass(frozen=True)
class Race:
    """All that a device needs to race any of the candidates. It can be pickled."""

    candidates: SpaceFile | list[_native.Program]
    expect: Mapping[str, Any]
    reference: _native.Program | None
    options: Mapping[str, Any]

    def against(self, place: int, params: Sequence[tuple[str, str]]) -> Race:
        """The same race with one of its candidates as the reference."""
        file = self.candidates
        reference = file.open(params).program() if isinstance(file, SpaceFile) else file[place]
        return dataclasses.replace(self, reference=reference)

    def run(self, places: Sequence[int]) -> str:
        """Races the candidates at `places` here. It gives the report as JSON."""
        ctx = open_device(self.options.get("device"))
        binder, settings = Binder(None), native_options(self.options, TuneOptions)
        expected = [(name, binder.expectation(value)) for name, value in self.expect.items()]
        race = race_options(expected, self.reference, places, self.options)
        if isinstance(self.candidates, SpaceFile):
            report = _native.tune_file(ctx, self.candidates.open(), race, settings, [])
        else:
            report = _native.tune(ctx, self.candidates, race, settings, [])
        return json.dumps({**json.loads(report), "host": os.uname().nodename})
