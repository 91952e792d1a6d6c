"""Spreads a race over a Ray cluster."""

from __future__ import annotations

import json
import math
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _native
from ._arguments import Binder
from ._errors import Error, InputError, UnavailableError
from ._options import TuneOptions, native_options, race_options
from ._params import as_text
from ._programs import Params, Program
from ._results import Report
from ._shards import Race, SpaceFile

try:
    import ray
except ImportError as missing:
    raise UnavailableError("executor='ray' needs Ray; install hiptime[ray]") from missing

_MOST_LOSSES_PER_SHARD = 3
_SECONDS_FOR_AN_ACTOR_TO_START = 300


def compilers_of_each(cores: float, actors: float) -> int:
    """A node's actors share its cores, and each needs one of them for timing."""
    return max(int(cores // max(actors, 1)) - 1, 1)


class _Actor:
    def ready(self) -> None:
        """Answers once Ray has found the actor a place."""

    def run(self, race: Race, places: Sequence[int], actors_per_node: int) -> str:
        context = ray.get_runtime_context()
        gpus = context.get_accelerator_ids().get("GPU")
        node = next(node["Resources"] for node in ray.nodes() if node["NodeID"] == context.get_node_id())
        compilers = compilers_of_each(node["CPU"], node["GPU"] if gpus else actors_per_node)
        return race.run(places, str(gpus[0]) if gpus else None, compilers)


class _ActorPool:
    """One actor for each GPU or, where there is none, for each node. A lost one is replaced."""

    def __init__(self, actors: int | None, device: str | None) -> None:
        gpus = int(ray.cluster_resources().get("GPU", 0))
        nodes = sum(1 for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU"))
        uses_gpus = gpus > 0 and device != "cpu"
        self.size = actors or (gpus if uses_gpus else max(nodes, 1))
        self.losses = 0
        self._per_node = math.ceil(self.size / max(nodes, 1))
        self._kind = ray.remote(_Actor).options(num_cpus=1, num_gpus=int(uses_gpus), scheduling_strategy="SPREAD")
        self._idle: list[Any] = []
        # By the answer that is awaited: the actor, and its shard's number unless it is only starting.
        self._busy: dict[Any, tuple[Any, int | None]] = {}
        for _ in range(self.size):
            self._start_actor()

    def _start_actor(self) -> None:
        actor = self._kind.remote()
        self._busy[actor.ready.remote()] = (actor, None)

    def race(self, race: Race, shards: Sequence[Sequence[int]]) -> list[str]:
        shared, waiting = ray.put(race), deque(range(len(shards)))
        done: dict[int, str] = {}
        losses: Counter[int | None] = Counter()
        while len(done) < len(shards):
            while waiting and self._idle:
                actor, next_up = self._idle.pop(), waiting.popleft()
                self._busy[actor.run.remote(shared, shards[next_up], self._per_node)] = (actor, next_up)
            answer = self._next_answer()
            actor, number = self._busy.pop(answer)
            try:
                report = ray.get(answer)
            except ray.exceptions.RayTaskError as failure:
                ray.kill(actor)
                raise failure.cause from None
            except ray.exceptions.RayError as loss:
                ray.kill(actor)
                self.losses += 1
                losses[number] += 1
                if losses[number] >= _MOST_LOSSES_PER_SHARD * (self.size if number is None else 1):
                    raise UnavailableError(f"Ray's actors keep dying: {loss}") from loss
                waiting.extend([] if number is None else [number])
                self._start_actor()
                continue
            self._idle.append(actor)
            if number is not None:
                done[number] = report
        return [done[number] for number in sorted(done)]

    def _next_answer(self) -> Any:
        is_racing = any(number is not None for _, number in self._busy.values())
        answers, _ = ray.wait(list(self._busy), timeout=None if is_racing else _SECONDS_FOR_AN_ACTOR_TO_START)
        if not answers:
            raise UnavailableError("Ray started no actor; each needs a free core, and a GPU where the cluster has any")
        return answers[0]

    def close(self) -> None:
        for actor in self._idle + [actor for actor, _ in self._busy.values()]:
            ray.kill(actor)


def _check(actors: int | None, options: Mapping[str, Any]) -> None:
    for name in ("devices", "journal", "budget", "stream", "dump", "sweep"):
        if options.get(name) is not None:
            raise InputError(f"{name} applies to one machine; leave it out with executor='ray'")
    if options.get("device") not in (None, "auto", "cpu"):
        raise InputError("Ray gives each actor its GPU; leave device out, or write 'cpu'")
    for name, count in (("actors", actors), ("sample", options.get("sample")), ("trials", options.get("trials"))):
        if count is not None and count < 1:
            raise InputError(f"{name} is {count}; it must be at least 1")
    if not ray.is_initialized():
        raise UnavailableError("executor='ray' needs a cluster; call ray.init() first")


def tune_on_cluster(
    candidates: str | list[Program],
    params: Params,
    expect: Mapping[str, Any],
    reference: Program | None,
    actors: int | None,
    options: Mapping[str, Any],
) -> Report:
    _check(actors, options)
    binder = Binder(None)
    model = reference._build(binder) if reference else None
    of_search = {name: options[name] for name in ("sample", "trials", "strategy", "first") if name in options}
    on_nodes = {name: value for name, value in options.items() if name not in (*of_search, "store")}
    is_checked, store = bool(expect or reference), options.get("store")
    whole: _native.ProgramFile | list[_native.Program]
    if isinstance(candidates, str):
        whole = _native.ProgramFile(candidates, None, as_text(params))
        is_checked, space = is_checked or whole.has_expectation(), None if store is None else whole.space()
        race = Race(
            SpaceFile(candidates, Path(candidates).read_text("utf-8"), as_text(params)), expect, model, on_nodes
        )
    elif store is not None:
        raise InputError("a store needs a space; give a program file")
    else:
        whole, space = [program._build(binder) for program in candidates], None
        race = Race(whole, expect, model, on_nodes)
    if not whole:
        raise InputError("there are no candidates")
    search = race_options([], None, None, {**of_search, "majority": options.get("majority", False)})
    settings = native_options(options, TuneOptions)
    if store is not None:
        _native.Store(store).create()
    pool = _ActorPool(actors, options.get("device"))

    def run(shards: list[list[int]], reference: tuple[int, list[tuple[str, str]]] | None) -> list[str]:
        return pool.race(race.against(*reference) if reference else race, shards)

    try:
        merged = json.loads(_native.tune_shards(whole, pool.size, search, settings, is_checked, run))
    finally:
        pool.close()
    if pool.losses:
        message = f"{pool.losses} of Ray's actors died, and their candidates were run again"
        merged["warnings"].append({"code": "actor-lost", "message": message})
    if store is not None and space is not None:
        try:
            _native.Store(store).add(space, json.dumps(merged))
        except Error as error:
            merged["warnings"].append({"code": "not-saved", "message": f"the winner was not stored: {error}"})
    return Report(merged)
