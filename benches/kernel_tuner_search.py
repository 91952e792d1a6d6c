"""Kernel Tuner's strategies in its simulation mode, for search.rs: RECORDING SEEDS TRIALS...

It prints each one's mean share of the best speed after so many trials. They are told each recorded mean, with no noise.
"""

import functools
import gzip
import json
import random
import statistics
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any
from unittest import mock

import kernel_tuner
import numpy
from kernel_tuner import interface, util
from kernel_tuner.searchspace import Searchspace

STRATEGIES = ["adaptive_tabu_greywolf", "genetic_algorithm", "pso", "hybrid_vndx"]


def main(recording: Path, seeds: int, trials: list[int], cache: Path) -> None:
    cache.write_bytes(gzip.decompress(recording.read_bytes()) if recording.suffix == ".gz" else recording.read_bytes())
    data = util.read_cache(cache, open_cache=False)
    axes = {name: data["tune_params"][name] for name in data["tune_params_keys"]}
    best = min(entry["time"] for entry in data["cache"].values() if isinstance(entry["time"], float))

    # A cache does not hold its restrictions, only all that passes them.
    def is_recorded(params: dict[str, Any]) -> bool:
        return ",".join(str(params[name]) for name in axes) in data["cache"]

    @functools.cache
    def space() -> Any:
        return Searchspace(axes, is_recorded, max_threads=1 << 30)

    def share(strategy: str, count: int, seed: int) -> float:
        random.seed(seed)
        numpy.random.seed(seed)
        results, _ = kernel_tuner.tune_kernel(
            data["kernel_name"],
            f"__global__ void {data['kernel_name']}() {{}}",
            data.get("problem_size", 1),
            [],
            axes,
            restrictions=is_recorded,
            cache=cache,
            simulation_mode=True,
            quiet=True,
            strategy=strategy,
            strategy_options={"max_fevals": count},
        )
        times = [result["time"] for result in results if isinstance(result.get("time"), float)]
        return float(best / min(times, default=float("inf")))

    # Reading the file and listing the space would take most of each run.
    with (
        mock.patch.object(util, "read_cache", lambda *_, **__: data),
        mock.patch.object(util, "close_cache"),
        mock.patch.object(interface, "Searchspace", lambda *_, **__: space()),
        warnings.catch_warnings(action="ignore"),
    ):
        shares = {
            strategy: [statistics.mean(share(strategy, count, seed) for seed in range(seeds)) for count in trials]
            for strategy in STRATEGIES
        }
    print(json.dumps(shares))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), int(sys.argv[2]), [*map(int, sys.argv[3:])], Path(folder, "cache.json"))
