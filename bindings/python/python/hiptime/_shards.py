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
from ._errors import Error, UnavailableError
from ._options import TuneOptions, native_options, race_options

# What each runtime numbers its GPUs by: the first of these that is set.
_VISIBLE_DEVICES = {
    "hip": ("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"),
    "cuda": ("CUDA_VISIBLE_DEVICES",),
}


def _open_gpu(gpu: str) -> _native.Context:
    """Ray may not have hidden the other GPUs. HIPTIME_DEVICE is the same for every actor: only its kind counts."""
    kind = os.environ.get("HIPTIME_DEVICE", "").partition(":")[0].strip().lower()
    if kind == "cpu":
        return open_device(kind)
    errors = []
    for backend in [kind] if kind in _VISIBLE_DEVICES else _VISIBLE_DEVICES:
        listed = next(filter(None, map(os.environ.get, _VISIBLE_DEVICES[backend])), None)
        visible = listed.replace(" ", "").split(",") if listed else None
        if visible and gpu not in visible:
            errors.append(f"{backend} sees only {listed}")
            continue
        try:
            return open_device(f"{backend}:{visible.index(gpu) if visible else gpu}")
        except Error as error:
            errors.append(str(error))
    # A cluster may count GPUs that it does not have.
    if kind not in _VISIBLE_DEVICES and (default := open_device()).device == "cpu":
        return default
    raise UnavailableError(f"Ray gave this actor the GPU {gpu}, which cannot be opened: {'; '.join(errors)}")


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

    def run(self, places: Sequence[int], gpu: str | None, cores: int) -> str:
        """Races the candidates at `places` here, on the GPU of that id if there is one. It gives JSON."""
        ctx = open_device(self.options.get("device")) if gpu is None else _open_gpu(gpu)
        binder, settings = Binder(None), native_options(self.options, TuneOptions)
        expected = [(name, binder.expectation(value)) for name, value in self.expect.items()]
        jobs = cores if self.options.get("jobs") is None else self.options["jobs"]
        race = race_options(expected, self.reference, places, {**self.options, "jobs": jobs})
        if isinstance(self.candidates, SpaceFile):
            report = _native.tune_file(ctx, self.candidates.open(), race, settings, [])
        else:
            report = _native.tune(ctx, self.candidates, race, settings, [])
        return json.dumps({**json.loads(report), "host": os.uname().nodename})
