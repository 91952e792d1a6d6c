"""The hardware report, on the stand-in for HIP's runtime and with this environment's command for the kit's."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from support import lacking

ROOT = Path(__file__).resolve().parents[3]


def test_steps_that_fail_cost_neither_their_table_nor_the_report():
    if "HIPTIME_TEST_STANDIN" not in os.environ:
        lacking("HIPTIME_TEST_STANDIN, the path of libhiptime_standin.so,")
    for script in ROOT.glob("scripts/hardware*"):
        shutil.copy(script, ".")
    shutil.copy(Path(sys.executable).with_name("hiptime"), ".")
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
        "| add | --cold --clock dispatch | 10.00 |",
        "own copy moves",
        "reproduced, in",
        "no wheel",
        "Some steps failed",
    ]:
        assert words in done.stdout
    with tarfile.open("out/logs.tar.gz") as logs:
        assert "logs/softmax.err" in logs.getnames()
