"""A local cluster of two workers, on loopback."""

import os
import signal
import threading
import time
from pathlib import Path

import pytest
from support import QUICK, X, need, need_hipcc, scaling, standin, write_space

import hiptime

need("ray")

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
# Without this, Ray swaps the loopback address for the machine's public one.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"

ON_RAY = {"executor": "ray", **QUICK}


@pytest.fixture(scope="module")
def cluster():
    import ray
    from ray._private.node import Node

    with pytest.raises(hiptime.UnavailableError, match=r"ray\.init"):
        hiptime.tune([scaling()], **ON_RAY)
    with pytest.MonkeyPatch.context() as patch:
        # With the dashboard and usage reports off, this server would still start and ask cloud metadata addresses.
        patch.setattr(Node, "start_api_server", lambda *args, **kwargs: None)
        ray.init(
            address="local",
            num_cpus=2,
            num_gpus=2,
            include_dashboard=False,
            object_store_memory=100 << 20,
            _node_ip_address="127.0.0.1",
        )
    assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
    yield
    ray.shutdown()


def test_each_gpu_gets_a_shard_and_only_finalists_are_ranked(cluster):
    candidates = {f"{block}/{flaw}": scaling(block, flaw) for block in (4, 8, 16, 32, 64, 128) for flaw in (0, 1)}
    report = hiptime.tune(candidates, expect={"arg0": 2 * X}, **ON_RAY)
    assert [result.name for result in report.results] == list(candidates)
    assert [result.status == "wrong" for result in report.results] == [False, True] * 6
    assert [len(shard.results) for shard in report.shards] == [6, 6]
    timed = {result.name for result in report.results if result.time_us is not None}
    finalists = {name for shard in report.shards if shard.best for name in [shard.best.name, *shard.tuning["ties"]]}
    assert report.best.name in timed <= finalists
    assert report.best.name in str(report)


def test_shards_share_one_vote_on_the_right_outputs(cluster):
    space = write_space()
    space.write_text(space.read_text() + "TWIN = [1, 2, 3, 4, 5]")
    undecided = hiptime.tune(space, **ON_RAY)
    assert undecided.best is None and {result.status for result in undecided.results} == {"inconclusive"}
    report = hiptime.tune(space, majority=True, **ON_RAY)
    assert [result.status == "wrong" for result in report.results] == [False] * 5 + [True] * 5 + [False] * 10
    assert [shard.tuning["checked_against"] for shard in report.shards] == ["majority", "reference", "reference"]
    assert report.tuning["candidates"] == len(report.results) == 20


def test_a_lost_actors_candidates_are_run_again(cluster, tmp_path):
    # The first worker to run this tells which process is its actor, and waits to be killed with it.
    source = """
    #include <fcntl.h>
    #include <stdio.h>
    #include <unistd.h>
    __global__ void betray(float *y) {
        const int file = open(NOTE, O_WRONLY | O_CREAT | O_EXCL, 0600);
        if (file >= 0) { dprintf(file, "%d", getppid()); sleep(100); }
        *y = 1;
    }"""
    note = tmp_path / "actor"
    program = hiptime.Program.kernel(source, "f32:1:out", grid=1, block=1, defines={"NOTE": f'"{note}"'})

    def kill_the_actor():
        while not (note.exists() and note.read_text()):
            time.sleep(0.05)
        os.kill(int(note.read_text()), signal.SIGKILL)

    threading.Thread(target=kill_the_actor, daemon=True).start()
    report = hiptime.tune([program] * 4, expect={"arg0": "f32:1:fill=1"}, device="cpu", actors=2, **ON_RAY)
    assert [result.error for result in report.results] == [None] * 4
    assert "actor-lost" in [warning["code"] for warning in report.warnings]
    assert report.best is not None


def test_an_actors_error_comes_out_as_itself(cluster):
    with pytest.raises(hiptime.InputError, match="unknown buffer"):
        hiptime.tune([scaling()], expect={"absent": X}, actors=1, **ON_RAY)


@pytest.mark.parametrize("bad", [{"journal": Path("journal")}, {"device": "hip:1"}, {"actors": 0}])
def test_what_needs_one_machine_is_refused(bad):
    with pytest.raises(hiptime.InputError, match=next(iter(bad))):
        hiptime.tune([scaling()], **ON_RAY, **bad)


def test_each_actor_times_on_the_gpu_that_ray_gave_it(cluster, monkeypatch):
    import ray

    need_hipcc()
    variables = {
        "HIPTIME_HIP_LIBRARY": standin(),
        "HIPTIME_STANDIN_DEVICES": "2",
        "HIPTIME_DEVICE": "hip:0",
        **{f"RAY_EXPERIMENTAL_NOSET_{maker}_VISIBLE_DEVICES": "1" for maker in ("HIP", "CUDA")},
    }
    remote, wait = ray.remote, ray.wait
    # Otherwise the first actor may run both shards before the second has started.
    monkeypatch.setattr(ray, "wait", lambda answers, timeout: wait(answers, num_returns=len(answers)))
    monkeypatch.setattr(ray, "remote", lambda kind: remote(runtime_env={"env_vars": variables})(kind))
    candidates = [hiptime.Program.op("copy", "f32:8").named(str(number)) for number in range(4)]
    report = hiptime.tune(candidates, expect={"out": "f32:8:zeros"}, **ON_RAY)
    assert {shard.device["index"] for shard in report.shards} == {0, 1}


def test_an_actor_compiles_on_its_share_of_the_cores():
    from hiptime._ray import compilers_of_each

    assert [compilers_of_each(cores, actors) for cores, actors in [(128, 8), (16, 1), (2, 2)]] == [15, 15, 1]


def test_one_model_chooses_for_the_whole_cluster_and_its_winner_is_stored(cluster):
    space = write_space()
    space.write_text(space.read_text() + f"TWIN = {[*range(20)]}")
    report = hiptime.tune(space, trials=20, store="s.db", majority=True, **ON_RAY)
    assert (len({result.name for result in report.results}), report.tuning["strategy"]) == (20, "model")
    assert hiptime.Store("s.db").winners(space).lookup().params == report.best.params
