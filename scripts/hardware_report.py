"""Runs prebuilt hiptime binaries on one device, and writes report.md with each command's output beside it."""

from __future__ import annotations

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ALL_SECONDS = 460
TESTS = ["ops", "fills", "language", "methods"]


class StepError(Exception):
    """A command gave no result. The report says why, and goes on."""


def table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    names = list(header)
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [names, ["---"] * len(names), *rows])


def codes(result: dict[str, Any]) -> str:
    return ", ".join(warning["code"] for warning in result["warnings"])


def micros(result: dict[str, Any]) -> str:
    return result["status"] if result["time_us"] is None else f"{result['time_us']:.2f}"


class Session:
    """The sections of the report, in the order that they run."""

    def __init__(self, device: str, out: Path, small: bool) -> None:
        self.out, self.small = out, small
        self.side = 256 if small else 10000
        self.environment = {**os.environ, "HIPTIME_DEVICE": device, "HIPTIME_WORKER": str(HERE / "hiptime")}
        self.deadline = time.monotonic() + ALL_SECONDS
        self.device: dict[str, Any] = {}
        self.softmax_us: float | None = None
        self.targets: list[list[str]] = []
        self.failed = False

    def run(self, name: str, seconds: float, *words: object) -> str:
        seconds = min(seconds, self.deadline - time.monotonic())
        if seconds < 1:
            raise StepError("not run: the time was up")
        printed, log = self.out / f"{name}.out", self.out / f"{name}.err"
        with printed.open("w") as stdout, log.open("w") as stderr:
            command = list(map(str, words))
            child = subprocess.Popen(
                command, stdout=stdout, stderr=stderr, env=self.environment, start_new_session=True
            )
        try:
            code = child.wait(seconds)
        except subprocess.TimeoutExpired:
            raise StepError(f"stopped after {seconds:.0f} s") from None
        finally:
            # It is not waited for: a process that the driver holds may never die.
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)
        if code != 0:
            last_line = log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise StepError(last_line or f"exit code {code}; see {printed.name}")
        return printed.read_text(errors="replace")

    def hiptime(self, name: str, seconds: float, *words: object) -> Any:
        brief = ["--max-time", 0.05] if self.small and words[0] != "doctor" else []
        report = json.loads(self.run(name, seconds, HERE / "hiptime", *words, *brief, "--json"))
        self.device = report["device"]
        return report

    def probe(self, name: str, seconds: float, size: int) -> Any:
        if not self.device:
            raise StepError("not run: hiptime could not open the device")
        probes = HERE / "hardware_probes.py"
        return json.loads(self.run(name, seconds, sys.executable, probes, name, json.dumps(self.device), size))

    def excuse(self, error: Exception) -> str:
        self.failed |= not str(error).startswith("skipped")
        return str(error)

    def target(self, what: str, seen: str, is_met: bool) -> None:
        self.targets.append([what, seen, "met" if is_met else "**missed**"])

    def doctor(self) -> str:
        results = self.hiptime("doctor", 30, "doctor")["results"]
        for result in results:
            if (result["method"], result["params"]["known_us"]) == ("auto", 100) and result["time_us"]:
                self.target("within 1% of a 100 µs spin", f"{micros(result)} µs", abs(result["time_us"] - 100) <= 1)
        rows = ([one["name"], one["method"], micros(one), codes(one)] for one in results)
        return table(["kernel", "method", "µs", "warnings"], rows)

    def softmax(self) -> str:
        report = self.hiptime("softmax", 60, "op", "softmax", f"f32:{self.side}x{self.side}", "--method", "all")
        results = report["results"]
        self.softmax_us = next(one["time_us"] for one in results if (one["method"], one["cache"]) == ("auto", "warm"))
        rows = ([one["method"], one["cache"], micros(one), one["launches"], codes(one)] for one in results)
        return f"{results[0]['name']}\n\n" + table(["method", "cache", "µs", "launches", "warnings"], rows)

    def bandwidth(self) -> str:
        copy_rate, peak = self.probe("copy", 20, 4 * self.side**2), self.device["peak_gb_per_s"]
        shape, rows = f"f32:{self.side}x{self.side}", []
        pointwise = {"copy": 1, "square": 1, "add": 2, "relu(a*b+c)": 3}
        for op, inputs in {**pointwise, "softmax": 1, "sum": 1, "median": 1}.items():
            try:
                result = self.hiptime("op-" + op.partition("(")[0], 15, "op", op, *[shape] * inputs)["results"][0]
            except StepError as error:
                rows.append([op, self.excuse(error), "", "", ""])
                continue
            rate = result["bytes"] / result["time_us"] / 1e3
            share = rate / copy_rate
            rows.append([op, micros(result), f"{rate:.0f}", f"{share:.0%}", f"{rate / peak:.0%}" if peak else ""])
            if op in pointwise:
                self.target(f"`{op}` at 85% of a device-to-device copy's rate", f"{share:.1%}", share >= 0.85)
        lead = f"On {shape}. The runtime's own copy moves {copy_rate:.0f} GB/s.\n\n"
        return lead + table(["op", "µs", "GB/s", "of the copy", "of the peak"], rows)

    def tuning(self) -> str:
        sizes = [f"-D{name}={64 if self.small else 2048}" for name in "mnk"]
        report = self.hiptime("tune", 60, "tune", HERE / "gemm.toml", *sizes, "--budget", 5 if self.small else 40)
        lead = f"{report['best']['name']} won, in {report['wall_ms'] / 1e3:.1f} s.\n\n"
        rows = ([one["name"], one["status"], micros(one), one["launches"]] for one in report["results"])
        return lead + table(["candidate", "status", "µs", "launches"], rows)

    def peers(self) -> str:
        found = self.probe("peers", 100, self.side)
        on_softmax = {row["timer"]: row for row in found if row["function"] == "softmax"}
        ours = on_softmax["hiptime, cold"]
        share = ours["wall_ms"] / on_softmax["do_bench"]["wall_ms"]
        seen = f"±{ours['spread']:.2%} in {share:.2f} of it, on softmax"
        self.target("±1% in a tenth of `do_bench`'s wall time", seen, ours["spread"] <= 0.01 and share <= 0.1)
        if self.softmax_us:
            ratio = self.softmax_us / on_softmax["hiptime, warm"]["time_us"]
            self.target("softmax within 1.2x of PyTorch's time", f"{ratio:.2f}x", ratio <= 1.2)
        rows = (
            [row["function"], row["timer"], f"{row['time_us']:.2f}", f"±{row['spread']:.2%}", f"{row['wall_ms']:.0f}"]
            for row in found
        )
        return table(["function", "timer", "µs", "between repeats", "wall ms"], rows)

    def tests(self) -> str:
        rows = []
        for name in TESTS:
            try:
                # Tests that share a GPU would hold each other's gates.
                printed = self.run(f"test-{name}", 90, HERE / "tests" / name, "--test-threads=1")
                rows.append([name, ", ".join(re.findall(r"\d+ passed", printed))])
            except (StepError, OSError) as error:
                rows.append([name, self.excuse(error)])
        return table(["tests", "outcome"], rows)


def main() -> int:
    parser = argparse.ArgumentParser(prog="hardware-report.sh", description=__doc__)
    parser.add_argument("--device", default=os.environ.get("HIPTIME_DEVICE", "auto"), help="hip:0, cuda:0 or cpu")
    parser.add_argument("--out", type=Path, default=Path("hardware-report"), help="the folder to write")
    parser.add_argument("--small", action="store_true", help="tiny shapes, to try the script itself")
    arguments = parser.parse_args()
    if not (HERE / "hiptime").is_file():
        parser.error(f"{HERE} has no hiptime binary; run this from the folder that --pack made")
    try:
        arguments.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot make {arguments.out}: {error.strerror}")

    session, sections = Session(arguments.device, arguments.out, arguments.small), []
    for title, section in {
        "Kernels of known duration": session.doctor,
        "Every method": session.softmax,
        "Memory bandwidth": session.bandwidth,
        "Tuning": session.tuning,
        "Beside PyTorch and Triton": session.peers,
        "Device-independent tests": session.tests,
    }.items():
        print(title, file=sys.stderr)
        try:
            sections.append(f"## {title}\n\n{section()}")
        except (StepError, OSError, json.JSONDecodeError) as error:
            sections.append(f"## {title}\n\n{session.excuse(error)}")

    device = ", ".join(session.device[key] for key in ["name", "arch", "runtime"]) if session.device else "no device"
    if session.device.get("backend") == "cpu" or arguments.small:
        targets = "The targets are for a GPU at full size, and this run says nothing of them."
    else:
        targets = table(["target", "seen", "verdict"], session.targets)
    report = arguments.out / "report.md"
    report.write_text("\n\n".join([f"# hiptime on {device}", targets, *sections]) + "\n", encoding="utf-8")
    print(report)
    return int(session.failed)


if __name__ == "__main__":
    sys.exit(main())
