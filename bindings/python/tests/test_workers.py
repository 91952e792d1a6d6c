"""Workers are kept from call to call, and no call can tell."""

import os
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from support import need_hipcc, run_python, standin

import hiptime

TELLS_ITS_PROCESS = 'extern "C" int getpid();\n__global__ void k(int *y) { *y = getpid(); }'


def worker(**options):
    """The process that runs a kernel now."""
    folder = f"dump-{time.monotonic_ns()}-{threading.get_ident()}"
    hiptime.time_kernel(TELLS_ITS_PROCESS, "i32:1:out", grid=1, block=1, n=1, dump=folder, **options)
    return int(np.load(f"{folder}/arg0.npy")[0])


def has_ended(process):
    for _ in range(600):
        try:
            if "Z" in Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0]:
                return True
        except OSError:
            return True
        time.sleep(0.05)
    return False


def resident_megabytes(process):
    return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def test_one_worker_serves_call_after_call_until_its_surroundings_change(monkeypatch):
    first = worker()
    assert worker() == first != os.getpid()
    monkeypatch.setenv("SOME_SETTING", "1")
    second = worker()
    os.mkdir("elsewhere")
    monkeypatch.chdir("elsewhere")
    assert len({first, second, worker()}) == 3
    assert has_ended(first) and has_ended(second)


@pytest.mark.parametrize(
    ("body", "options"),
    [
        ("y[1l << 40] = 1;", {}),
        ("while (true) *y = 1;", {"timeout": 0.3}),
        ("*y = 1;", {"expect": {"arg0": "f32:1:zeros"}}),
    ],
)
def test_it_is_replaced_after_a_fault_a_hang_or_a_wrong_result(body, options):
    before = worker()
    with pytest.raises(hiptime.Error):
        hiptime.time_kernel(
            f"__global__ void k(volatile float *y) {{ {body} }}", "f32:1:out", grid=1, block=1, **options
        )
    assert has_ended(before) and worker() != before


def test_one_that_was_killed_meanwhile_is_no_error():
    before = worker()
    os.kill(before, signal.SIGKILL)
    assert worker() != before


def test_no_call_sees_what_an_earlier_one_left():
    source = """
    __device__ int launches;
    __global__ void k(int *y, int *workspace) {
        static int also_launches;
        __shared__ int mark;
        *y = (launches++ > 1) + (also_launches++ > 1) + (*workspace == 77777) + (launches == 1 && mark == 77777);
        mark = 77777;
        if (launches == 2) *workspace = 77777;
    }"""
    before = worker()
    for call in range(3):
        hiptime.time_kernel(source, "i32:1:out", "i32:1:scratch", grid=1, block=1, n=1, dump=f"call{call}")
        assert np.load(f"call{call}/arg0.npy")[0] == 0
    assert worker() == before


def test_it_holds_no_memory_of_a_finished_call():
    process = worker()
    before = resident_megabytes(process)
    hiptime.time_kernel(
        "__global__ void k(float *, float *) {}", np.ones(25_000_000, "f4"), "f32:25000000", grid=1, block=1, n=1
    )
    assert worker() == process and resident_megabytes(process) < before + 50


def test_it_ends_when_it_has_been_idle(monkeypatch):
    monkeypatch.setenv("HIPTIME_WORKER_IDLE", "0.3")
    assert has_ended(worker())
    monkeypatch.setenv("HIPTIME_WORKER_IDLE", "0")
    assert worker() != worker()


def test_it_ends_with_its_parent_though_a_fork_of_that_lives_on():
    script = f"""
    import os, time, numpy, hiptime
    os.environ["HIPTIME_WORKER_IDLE"] = "1000"
    hiptime.time_kernel({TELLS_ITS_PROCESS!r}, "i32:1:out", grid=1, block=1, n=1, dump="dump")
    if (fork := os.fork()) == 0:
        os.closerange(0, 3)
        time.sleep(100)
    print(numpy.load("dump/arg0.npy")[0], fork, flush=True)
    os._exit(0)
    """
    process, fork = map(int, run_python(script).split())
    assert has_ended(process)
    os.kill(fork, signal.SIGKILL)


def test_threads_get_a_worker_each():
    failures = []

    def measure(value):
        source, expect = "__global__ void k(int *y, int v) { *y = v; }", {"arg0": f"i32:1:fill={value}"}
        for _ in range(10):
            try:
                hiptime.time_kernel(source, "i32:1:out", value, grid=1, block=1, n=1, expect=expect)
            except hiptime.Error as error:
                failures.append(error)

    threads = [threading.Thread(target=measure, args=(value,)) for value in range(1, 4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert failures == []


def test_a_runtime_starts_once_and_each_call_frees_what_it_took():
    need_hipcc()
    script = """
    import hiptime
    for _ in range(3):
        hiptime.time_kernel("__global__ void k(float *) {}", "f32:64", grid=1, block=1, n=1, device="hip:0")
    """
    run_python(script, HIPTIME_HIP_LIBRARY=standin(), HIPTIME_STANDIN_LOG=os.path.abspath("calls.log"))
    calls = Path("calls.log").read_text()
    # The caller's own process opens the device too.
    assert calls.count("hipStreamCreate") == 2
    assert calls.count("hipMalloc") == calls.count("hipFree") > 0


def test_candidates_share_one_copy_of_an_array_while_it_stays_the_same():
    script = """
    import resource, numpy, hiptime
    x = numpy.ones(12_500_000, "f4")
    source = "__global__ void k(float *y, const float *x, int) { *y = *x; }"
    programs = [hiptime.Program.kernel(source, "f32:1:out", x, i, grid=1, block=1) for i in range(8)]
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    assert hiptime.tune(programs, expect={"arg0": x[:1]}, max_time=0.01).best
    print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1000)
    """
    assert int(run_python(script)) < 90

    x = np.ones(4, "f4")

    def build(params):
        x[0] = params["first"]
        return hiptime.Program.kernel(
            "__global__ void k(float *y, float *x) { *y = *x; }", "f32:1:out", x, grid=1, block=1
        )

    report = hiptime.tune(space={"first": [1, 2]}, build=build, expect={"arg0": "f32:1:fill=1"}, max_time=0.01)
    assert [result.status for result in report.results] == ["ok", "wrong"]


def test_a_kept_worker_holds_none_of_its_callers_pipes(monkeypatch):
    monkeypatch.setenv("SO_THAT_THE_WORKER_IS_NEW", "1")
    reader, writer = os.pipe()
    os.set_inheritable(writer, True)
    os.set_blocking(reader, False)
    worker()
    os.close(writer)
    assert os.read(reader, 1) == b""
    os.close(reader)
