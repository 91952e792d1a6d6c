"""The command, Ctrl-C, and what the wheel holds."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import ENDLESS, SCALE, need, need_hipcc, run_python, standin

import hiptime

COMMAND = Path(sys.executable).with_name("hiptime")


def test_the_command_is_its_own_worker():
    Path("scale.hip").write_text(SCALE)
    words = "kernel scale.hip --grid 1 --block 4 f32:4:out f32:4 f32=2 -n 2 --json"
    done = subprocess.run([COMMAND, *words.split()], capture_output=True, check=True)
    report = json.loads(done.stdout)
    assert (report["results"][0]["launches"], report["version"]) == (3, hiptime.__version__)


def test_the_command_exits_with_2_on_bad_input():
    done = subprocess.run([COMMAND, "op", "copy", "f33:4"], capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "f33" in done.stderr


@pytest.mark.parametrize(
    "endless",
    [
        "hiptime.time_loop(int, 10**15)",
        "hiptime.time_loop(lambda: hiptime.spin(1000), 1)",
        "hiptime.measure(lambda: hiptime.spin(0.01), max_time=1000, precision=1e-12)",
        f"hiptime.time_kernel({ENDLESS!r}, 'f32:1:zeros', grid=1, block=1, timeout=1000)",
        "hiptime.time_op('matmul', 'f32:512x512', 'f32:512x512', n=10**6)",
        "hiptime.fuzz(cases=10**6, max_elements=8192)",
    ],
)
def test_ctrl_c_raises_keyboard_interrupt(endless):
    script = f"""
        import os, signal, subprocess, hiptime
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sender = subprocess.Popen(f"sleep 0.7; kill -{signal.SIGINT:d} {{os.getpid()}}", shell=True)
        try:
            {endless}
        except KeyboardInterrupt:
            print("interrupted")
        sender.wait()
    """
    assert run_python(script) == "interrupted\n"


def test_the_package_is_typed_and_its_stub_is_true():
    need("mypy")
    assert Path(hiptime.__file__).with_name("py.typed").exists()
    Path("allowed").write_text("hiptime._native.__all__\nhiptime._native.Launch.__call__\n")
    Path("mypy.ini").write_text("[mypy]\nfollow_imports = skip\nignore_errors = true\n")
    words = "-m mypy.stubtest hiptime._native --allowlist allowed --mypy-config-file mypy.ini"
    done = subprocess.run([sys.executable, *words.split()], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


@pytest.mark.filterwarnings("ignore")
def test_the_examples_in_the_docs_run():
    need("kernel_tuner")
    page = (Path(__file__).parents[3] / "docs/reference/python.md").read_text()
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert len(names["report"].results) == 3 and names["report"].best.params["n"] == 4096
    assert (len(names["results"]), len(names["seconds"])) == (2, 3)


def test_a_forked_child_is_told_that_the_device_is_its_parents():
    script = """
    import os, signal, hiptime
    calls = [lambda: hiptime.time_op("copy", "f32:8", n=1), lambda: hiptime.time_loop(print, 1), hiptime.synchronize]
    calls[0]()
    if os.fork() == 0:
        signal.alarm(60)
        for call in calls:
            try:
                call()
            except hiptime.UnavailableError as error:
                print("fork" in str(error), flush=True)
        os._exit(0)
    os.wait()
    """
    assert run_python(script).split() == ["True"] * 3


def test_a_runtime_in_a_wheel_is_found_wherever_python_imports_from(tmp_path):
    need_hipcc()
    library = tmp_path / "packages/torch/lib/libamdhip64.so"
    library.parent.mkdir(parents=True)
    library.write_bytes(Path(standin()).read_bytes())
    script = "import hiptime; print(hiptime.time_op('copy', 'f32:8', n=1, device='hip:0').device['library'])"
    assert run_python(script, PYTHONPATH=str(tmp_path / "packages")).strip() == str(library)
