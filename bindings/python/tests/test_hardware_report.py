"""The hardware report, on the stand-in for HIP's runtime and with this environment's command for the kit's."""

import json
import os
import runpy
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import Any

import pytest
from support import lacking, need_hipcc

ROOT = Path(__file__).resolve().parents[3]


def copy_kit() -> None:
    for script in [*ROOT.glob("scripts/hardware*"), *ROOT.glob("examples/transpose.*")]:
        shutil.copy(script, ".")
    shutil.copy(Path(sys.executable).with_name("hiptime"), ".")


@pytest.fixture
def session() -> Any:
    """The report's sections, on the cpu back end."""
    copy_kit()
    return runpy.run_path("hardware_report.py")["Session"]("cpu", Path.cwd(), small=True)


def test_a_fault_and_a_timeout_are_expected_and_fail_no_step(session: Any) -> None:
    text = session.failures()
    assert "| crash | fault | fault |\n| late | timeout | timeout |\n| sound | ok | ok |" in text
    assert not session.failed


def test_the_model_of_accesses_stands_beside_the_counters(session: Any, monkeypatch: Any) -> None:
    assert "| 100.0 | 32.0 |  |  |" in session.accesses()
    counters = runpy.run_path("hardware_report.py")["COUNTERS"]
    lines = [f'"0","k","{name}","","{value}"' for name, value in zip(counters, ["12.5", "4,096", "128"], strict=True)]
    monkeypatch.setattr(shutil, "which", str)
    session.device, session.run = {"backend": "cuda"}, lambda *_: ("==PROF== Connected\n" + "\n".join(lines), None)
    assert session.counters("tiled-0", "tiled", []) == ["12.5", "32.0"]


def test_a_probe_that_dies_keeps_its_rows_and_their_targets(session: Any) -> None:
    rows = [
        {"function": "softmax", "timer": "hiptime, cold", "time_us": 9, "spread": 0.005, "wall_ms": 8},
        {"function": "softmax", "timer": "do_bench", "time_us": 9, "spread": 0.02, "wall_ms": 160},
        {"function": "matmul", "timer": "hiptime, warm", "time_us": 2, "spread": 0, "wall_ms": 1, "flops": 1e9},
        {"function": "matmul", "timer": "do_bench", "error": "RuntimeError: no memory"},
    ]
    printed = "".join(f"a library's words\nrow {json.dumps(row)}\n" for row in rows)
    Path("hardware_probes.py").write_text(f"print({printed!r})\nraise SystemExit('the driver is gone')")
    Path("package").mkdir()
    session.device = {"backend": "cpu"}
    session.peaks = {"arithmetic": [{"dtype": "f16", "gflop_per_s": 400_000}]}

    text = session.peers()
    assert "| matmul | do_bench | RuntimeError: no memory |" in text
    assert text.endswith("The probe ended early: the driver is gone")
    assert [target[1:] for target in session.targets] == [
        ["±0.50% in 0.05 of it, on softmax", "met"],
        ["0.80x", "**missed**"],
    ]
    assert session.failed


def test_a_kit_for_another_processor_is_refused() -> None:
    copy_kit()
    Path("processor").write_text("vax\n")
    done = subprocess.run([sys.executable, "hardware_report.py"], capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "this kit is for vax" in done.stderr


def test_steps_that_fail_cost_neither_their_table_nor_the_report() -> None:
    need_hipcc()
    if "HIPTIME_TEST_STANDIN" not in os.environ:
        lacking("HIPTIME_TEST_STANDIN, the path of libhiptime_standin.so,")
    copy_kit()
    library = shutil.copy(os.environ["HIPTIME_TEST_STANDIN"], Path("libamdhip64.so.6").resolve())
    runtime = {
        "HIPTIME_HIP_LIBRARY": str(library),
        "HIPTIME_STANDIN_FAIL": "hipGraphLaunch:1:999",
    }
    command = [sys.executable, "hardware_report.py", "--small", "--device", "hip:0", "--out", "out"]
    done = subprocess.run(command, env={**os.environ, **runtime}, capture_output=True, encoding="utf-8", check=False)

    assert (done.returncode, done.stdout) == (1, Path("out/report.md").read_text("utf-8"))
    assert sorted(os.listdir("out")) == ["logs.tar.gz", "report.md"]
    for words in [
        "| graph | warm | launch-error",
        "| auto | cold |",
        "| memory |",
        "| compiler |",
        "| add f32:1024 | --cold --clock dispatch | 10.00 |",
        "own copy moves",
        "reproduced, in",
        "no wheel",
        "Some steps failed",
    ]:
        assert words in done.stdout
    with tarfile.open("out/logs.tar.gz") as logs:
        assert "logs/softmax.err" in logs.getnames()
