"""Runs prebuilt hiptime on one device, and prints and writes report.md as it goes. logs.tar.gz has the rest."""

from __future__ import annotations

import argparse
import csv
import json
import math
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
import traceback
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
ALL_SECONDS = 540
# The last section has these to itself.
FAILURES_SECONDS = 25
# As `hiptime doctor` does. On a shorter spin, the gap between two kernels is itself near 1%.
JUDGED_US = 1000
TESTS = ["ops", "fills", "language", "methods", "clocks"]
COUNTERS = [
    "smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct",
    "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_ld.sum",
    "smsp__inst_executed_op_shared_ld.sum",
]


class StepError(Exception):
    """A command gave no result. The report says why, and goes on."""


class Probed(NamedTuple):
    rows: list[dict[str, Any]]
    # Why there are no more rows, as a paragraph. It is empty if the probe came to its end.
    ending: str


def table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    names = list(header)
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [names, ["---"] * len(names), *rows])


def cell(text: str) -> str:
    """The start of a message, as a table can hold it."""
    return text.partition("\n")[0].replace("|", "/")[:200]


def codes(result: dict[str, Any]) -> str:
    """Its warnings, or the start of its error."""
    return cell(result.get("error") or "") or ", ".join(warning["code"] for warning in result["warnings"])


def peak_rows(peaks: dict[str, Any]) -> list[list[str]]:
    rates = {"memory": peaks["memory_gb_per_s"], "last cache": peaks["cache_gb_per_s"]}
    rows = [[name, f"{rate:.0f} GB/s"] for name, rate in rates.items() if rate]
    for one in peaks["arithmetic"]:
        kind = "matrix" if one["is_matrix"] else "vector"
        rows.append([f"{one['dtype']} {kind}", f"{one['gflop_per_s'] / 1e3:.2f} TFLOP/s"])
    return [*rows, ["an empty launch", f"{peaks['launch_us']:.2f} µs"]]


def micros(result: dict[str, Any]) -> str:
    return result["status"] if result["time_us"] is None else f"{result['time_us']:.2f}"


class Session:
    """The sections of the report, in the order that they run."""

    def __init__(self, device: str, scratch: Path, small: bool) -> None:
        self.scratch, self.logs, self.small = scratch, scratch / "logs", small
        self.logs.mkdir()
        self.side = 256 if small else 10000
        self.environment = {**os.environ, "HIPTIME_DEVICE": device, "HIPTIME_WORKER": str(HERE / "hiptime")}
        self.began = time.monotonic()
        self.deadline = self.began + ALL_SECONDS - FAILURES_SECONDS
        self.device: dict[str, Any] = {}
        self.peaks: dict[str, Any] = {}
        self.softmax_us: float | None = None
        self.targets: list[list[str]] = []
        self.failed = False

    def run(self, name: str, seconds: float, *words: object) -> tuple[str, str | None]:
        """What a command printed and, if it failed, why."""
        seconds = min(seconds, self.deadline - time.monotonic())
        if seconds < 1:
            raise StepError("not run: the time was up")
        printed, log = self.logs / f"{name}.out", self.logs / f"{name}.err"
        with printed.open("w") as stdout, log.open("w") as stderr:
            command = list(map(str, words))
            child = subprocess.Popen(
                command, stdout=stdout, stderr=stderr, cwd=self.scratch, env=self.environment, start_new_session=True
            )
        try:
            code = child.wait(seconds)
        except subprocess.TimeoutExpired:
            return printed.read_text(errors="replace"), f"stopped after {seconds:.0f} s"
        finally:
            # It is not waited for: a process that the driver holds may never die.
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)
        text = printed.read_text(errors="replace")
        last_lines = " ".join(log.read_text(errors="replace").strip().splitlines()[-3:])[-400:]
        return text, (last_lines or f"exit code {code}; see {printed.name}") if code != 0 else None

    def hiptime(self, name: str, seconds: float, *words: object) -> Any:
        """A report counts even if some of its results failed."""
        brief = ["--max-time", 0.05] if self.small and words[0] != "doctor" else []
        printed, failure = self.run(name, seconds, HERE / "hiptime", *words, *brief, "--json")
        if failure and not printed.rstrip().endswith("}"):
            raise StepError(failure)
        self.failed |= failure is not None
        report = json.loads(printed)
        self.device = report["device"]
        return report

    def probe(self, name: str, seconds: float, size: int) -> Probed:
        """The rows that a probe gave count even if it then failed."""
        if not self.device:
            raise StepError("not run: hiptime could not open the device")
        probes = HERE / "hardware_probes.py"
        printed, failure = self.run(name, seconds, sys.executable, probes, name, json.dumps(self.device), size)
        rows = [json.loads(row) for row in re.findall(r"^row (.*)\n", printed, re.MULTILINE)]
        self.failed |= any("error" in row for row in rows)
        if not failure:
            return Probed(rows, "")
        error = StepError(failure[max(failure.find("skipped:"), 0) :])
        if not rows:
            raise error
        return Probed(rows, f"\n\nThe probe ended early: {self.excuse(error)}")

    def unpack_wheel(self) -> None:
        """Makes the kit's package the one that probes import, with no pip and no change to that Python."""
        if (self.scratch / "package").exists():
            return
        wheel = next(HERE.glob("hiptime-*.whl"), None)
        if wheel is None:
            raise StepError("the kit has no wheel; make it again with --pack")
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(self.scratch / "package")
        paths = [str(self.scratch / "package"), self.environment.get("PYTHONPATH")]
        self.environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))

    def excuse(self, error: Exception) -> str:
        self.failed |= not str(error).startswith("skipped")
        return str(error)

    def target(self, what: str, seen: str, is_met: bool) -> None:
        self.targets.append([what, seen, "met" if is_met else "**missed**"])

    def doctor(self) -> str:
        report = self.hiptime("doctor", 45, "doctor")
        results, clocks = report["results"], report["clocks"]
        for result in results:
            if (result["method"], result["params"]["known_us"]) == ("auto", JUDGED_US):
                is_met = abs((result["time_us"] or 0) / JUDGED_US - 1) <= 0.01
                self.target("within 1% of a 1 ms spin", f"{micros(result)} µs", is_met)
        rows = ([one["name"], one["method"], micros(one), codes(one)] for one in results)
        by_clock = ([one["name"], one["clock"], micros(one), codes(one)] for one in clocks)
        by_method = table(["kernel", "method", "µs", "warnings"], rows)
        self.peaks = report["peaks"] or {}
        no_peaks = StepError("The peaks could not be measured; see doctor.err.")
        parts = [
            table(["part", "found"], ([one["topic"].strip(), cell(one["detail"])] for one in report["findings"])),
            by_method,
            table(["kernel", "clock", "µs", "warnings"], by_clock),
            *(f"Warning `{one['code']}`: {one['message']}" for one in report["warnings"]),
            table(["peak", "rate"], peak_rows(self.peaks)) if self.peaks else self.excuse(no_peaks),
        ]
        return "\n\n".join(parts)

    def clocks(self) -> str:
        """A short op, one of many short blocks, which CUPTI may slow most, and a long one, on each clock."""
        side, load = (64, 0.02) if self.small else (4096, 3)
        short, long = ["add", "f32:1024", "f32:1024"], ["matmul", *[f"f32:{side}x{side}"] * 2]
        wide = ["add", *[f"f32:{self.side}x{self.side}"] * 2]
        cases: list[tuple[list[str], str]] = [
            *((short, flags) for flags in ["", "--clock dispatch", "--cold", "--cold --clock dispatch"]),
            *((wide, flags) for flags in ["", "--clock dispatch"]),
            *((long, flags) for flags in [f"--sustain {load}", f"--sustain {load} --clock dispatch"]),
        ]
        rows: list[list[object]] = []
        for place, (op, flags) in enumerate(cases):
            name = " ".join(op[:2])
            try:
                result = self.hiptime(f"clocks-{place}", 20, "op", *op, *flags.split())["results"][0]
            except StepError as error:
                rows.append([name, flags, "", "", "", self.excuse(error)])
                continue
            mhz = [reading["clock_mhz"] for reading in result.get("history", []) if "clock_mhz" in reading]
            burst = f"{result['burst_us']:.2f}" if "burst_us" in result else ""
            rows.append([name, flags, micros(result), burst, f"{mhz[0]} to {mhz[-1]}" if mhz else "", codes(result)])
        return table(["op", "flags", "µs", "in a burst", "MHz", "warnings"], rows)

    def softmax(self) -> str:
        report = self.hiptime("softmax", 60, "op", "softmax", f"f32:{self.side}x{self.side}", "--method", "all")
        results = report["results"]
        self.softmax_us = next(one["time_us"] for one in results if (one["method"], one["cache"]) == ("auto", "warm"))
        rows = ([one["method"], one["cache"], micros(one), one["launches"], codes(one)] for one in results)
        return f"{results[0]['name']}\n\n" + table(["method", "cache", "µs", "launches", "warnings"], rows)

    def bandwidth(self) -> str:
        try:
            copy_rate = self.probe("copy", 20, 4 * self.side**2).rows[0]["gb_per_s"]
            lead = f"The runtime's own copy moves {copy_rate:.0f} GB/s."
        except StepError as error:
            copy_rate, lead = None, f"The runtime's own copy was not timed: {self.excuse(error)}"
        if copy_rate and self.peaks.get("memory_gb_per_s"):
            fraction = self.peaks["memory_gb_per_s"] / copy_rate
            self.target(
                "the memory's peak at 95% of a device-to-device copy's rate", f"{fraction:.0%}", fraction >= 0.95
            )
        peak = self.device.get("peak_gb_per_s")
        shape, rows = f"f32:{self.side}x{self.side}", []
        pointwise = {"copy": 1, "square": 1, "add": 2, "relu(a*b+c)": 3}
        for op, inputs in {**pointwise, "softmax": 1, "sum": 1, "median": 1}.items():
            try:
                result = self.hiptime("op-" + op.partition("(")[0], 15, "op", op, *[shape] * inputs)["results"][0]
                if result["time_us"] is None:
                    raise StepError(codes(result))
            except StepError as error:
                rows.append([op, self.excuse(error), "", "", ""])
                continue
            rate = result["bytes"] / result["time_us"] / 1e3
            shares = [f"{rate / whole:.0%}" if whole else "" for whole in (copy_rate, peak)]
            rows.append([op, micros(result), f"{rate:.0f}", *shares])
            if op in pointwise and copy_rate:
                self.target(f"`{op}` at 85% of a device-to-device copy's rate", shares[0], rate >= 0.85 * copy_rate)
        return f"On {shape}. {lead}\n\n" + table(["op", "µs", "GB/s", "of the copy", "of the peak"], rows)

    def tuning(self) -> str:
        sizes = [f"-D{name}={64 if self.small else 2048}" for name in "mnk"]
        report = self.hiptime("tune", 60, "tune", HERE / "gemm.toml", *sizes, "--budget", 5 if self.small else 40)
        winner = report["best"]["name"] if report.get("best") else "No candidate"
        lead = f"{winner} won, in {report['wall_ms'] / 1e3:.1f} s.\n\n"
        rows = ([one["name"], one["status"], micros(one), one["launches"], codes(one)] for one in report["results"])
        return lead + table(["candidate", "status", "µs", "launches", "warnings"], rows)

    def accesses(self) -> str:
        """The model's figures for three transposes, beside NVIDIA's counters for the same launches."""
        rows = []
        for way, pad in [("direct", 0), ("tiled", 0), ("tiled", 1)]:
            name = f"{way}-{pad}"
            words = [
                "run",
                HERE / "transpose.toml",
                f"-Dway={way}",
                f"-DPAD={pad}",
                f"-Dn={64 if self.small else 4096}",
            ]
            result = self.hiptime(name, 15, *words, "--accesses")["results"][0]
            found = {(one["space"], one["kind"]): one for one in result.get("accesses", [])}
            used = 100 * found.get(("global", "store"), {}).get("efficiency", math.nan)
            ways = found.get(("lds", "load"), {}).get("conflict_ways", "")
            rows.append([name, micros(result), f"{used:.1f}", ways, *self.counters(name, way, words)])
        return table(["transpose", "µs", "stores, % used", "LDS loads, ways", "by ncu: % used", "ways"], rows)

    def counters(self, name: str, kernel: str, words: list[Any]) -> list[str]:
        if self.device.get("backend") != "cuda" or not shutil.which("ncu"):
            return ["", ""]
        flags = ["--csv", "--target-processes=all", f"--kernel-name={kernel}", "--launch-count=1"]
        metrics = "--metrics=" + ",".join(COUNTERS)
        printed, failure = self.run(f"ncu-{name}", 15, "ncu", *flags, metrics, HERE / "hiptime", *words, "-n", 1)
        read = {row[-3]: row[-1].replace(",", "") for row in csv.reader(printed.splitlines()) if len(row) > 2}
        if not read.keys() >= set(COUNTERS):
            return [cell(failure or "ncu gave no counters"), ""]
        used, turns, loads = (float(read[counter]) for counter in COUNTERS)
        return [f"{used:.1f}", f"{turns / loads:.1f}" if loads else ""]

    def applications(self) -> str:
        if self.device.get("backend") != "hip":
            return "These need an AMD GPU."
        # hiptime is the one application that the kit has.
        own = HERE / "hiptime"
        application = ["--json", "--", own, "op", "square", "f32:1048576", "-n", 20]
        traced, failure = self.run("trace", 20, own, "trace", *application)
        if failure:
            raise StepError(failure)
        results = json.loads(traced)["results"]
        rows = ([one["name"], one["launches"], one["traced"]["timed"], micros(one)] for one in results)
        most = max(results, key=lambda one: one["launches"])["traced"]["symbol"]
        case, failure = self.run("capture", 60, own, "capture", "--kernel", most, "--launch", 2, *application)
        if failure:
            raise StepError(failure)
        outcome = f"A capture of `{most}` reproduced, in {json.loads(case)['bytes']} bytes."
        return table(["kernel", "launches", "timed", "µs"], rows) + f"\n\n{outcome}"

    def peers(self) -> str:
        self.unpack_wheel()
        found = self.probe("peers", 100, self.side)
        self.judge_beside_peers({(row["function"], row["timer"]): row for row in found.rows if "error" not in row})
        rows = []
        for row in sorted(found.rows, key=lambda row: row["function"]):
            if "error" in row:
                figures = [cell(row["error"]), "", ""]
            else:
                figures = [f"{row['time_us']:.2f}", f"±{row['spread']:.2%}", f"{row['wall_ms']:.0f}"]
            rows.append([row["function"], row["timer"], *figures])
        return table(["function", "timer", "µs", "between repeats", "wall ms"], rows) + found.ending

    def judge_beside_peers(self, timed: dict[tuple[str, str], dict[str, Any]]) -> None:
        """Each target whose rows are there, by function and timer."""
        ours = timed.get(("softmax", "hiptime, cold"))
        theirs = timed.get(("softmax", "do_bench"))
        if ours and theirs:
            fraction = ours["wall_ms"] / theirs["wall_ms"]
            seen = f"±{ours['spread']:.2%} in {fraction:.2f} of it, on softmax"
            self.target("±1% in a tenth of `do_bench`'s wall time", seen, ours["spread"] <= 0.01 and fraction <= 0.1)
        softmax = timed.get(("softmax", "hiptime, warm"))
        if softmax and self.softmax_us:
            ratio = self.softmax_us / softmax["time_us"]
            self.target("softmax within 1.2x of PyTorch's time", f"{ratio:.2f}x", ratio <= 1.2)
        matmul = timed.get(("matmul", "hiptime, warm"))
        peaks = [one["gflop_per_s"] for one in self.peaks.get("arithmetic", []) if one["dtype"] == "f16"]
        if matmul and peaks:
            ratio = max(peaks) / (matmul["flops"] / matmul["time_us"] / 1e3)
            self.target("f16's peak at least the rate of PyTorch's matmul", f"{ratio:.2f}x", ratio >= 1)

    def interfaces(self) -> str:
        self.unpack_wheel()
        found = self.probe("interfaces", 45, 0)
        rows = ([row["name"], cell(row["error"]) if "error" in row else f"{row['time_us']:.2f}"] for row in found.rows)
        return table(["what", "µs"], rows) + found.ending

    def tuners(self) -> str:
        self.unpack_wheel()
        found = self.probe("tuners", 90, self.side)
        rows = []
        for row in found.rows:
            figures = [cell(row["error"]), ""] if "error" in row else [f"{row['wall_ms']:.0f}", f"{row['time_us']:.2f}"]
            rows.append([row["tuner"], row["timer"], *figures])
        return table(["tuner", "timer", "tuning, wall ms", "its choice, µs"], rows) + found.ending

    def unpack_test(self, name: str) -> Path:
        program = self.scratch / f"test-{name}"
        with tarfile.open(HERE / "tests.tar.gz") as archive:
            packed = archive.extractfile(name)
            program.write_bytes(packed.read() if packed else b"")
        program.chmod(0o755)
        return program

    def tests(self) -> str:
        rows = []
        for name in TESTS:
            try:
                # Tests that share a GPU would hold each other's gates.
                flags = ["--test-threads=1", "--show-output"]
                printed, failure = self.run(f"test-{name}", 90, self.unpack_test(name), *flags)
            except (StepError, OSError) as error:
                rows.append([name, self.excuse(error)])
                continue
            self.failed |= failure is not None
            passed = re.findall(r"\d+ passed", printed)[-1:] or [failure or ""]
            failed = re.findall(r"test (\S+ \.\.\. FAILED)", printed)
            skipped = re.findall(r"^skipped: .*", printed, re.MULTILINE)
            rows.append([name, ", ".join(passed + failed + skipped)])
        return table(["tests", "outcome"], rows)

    def failures(self) -> str:
        """It comes last, since a driver may not recover from a fault."""
        self.deadline += FAILURES_SECONDS
        late_ms = 5000
        ticks = late_ms * (self.device.get("wall_clock_khz") or 100_000)
        space = HERE / "hardware_failures.toml"
        report = self.hiptime("failures", FAILURES_SECONDS, "tune", space, f"-Dticks={ticks}", "--timeout", 1)
        expected = {"crash": "fault", "late": "timeout", "sound": "ok"}
        seen = {one["params"]["KERNEL"]: one["status"] for one in report["results"]}
        self.failed |= seen != expected
        return table(["kernel", "expected", "seen"], ([name, due, seen.get(name)] for name, due in expected.items()))

    def summary(self) -> str:
        device = ", ".join(self.device[key] for key in ["name", "arch", "runtime"]) if self.device else "no device"
        lead = f"On {device}, in {time.monotonic() - self.began:.0f} s. "
        lead += "Some steps failed." if self.failed else "No step failed."
        if self.device.get("backend") == "cpu" or self.small:
            return f"{lead} The targets are for a GPU at full size, and this run says nothing of them."
        return f"{lead}\n\n" + table(["target", "seen", "verdict"], self.targets)


def write_report(session: Session, path: Path) -> None:
    """Each section is printed and saved as soon as it is known, so that no later failure loses it."""
    with path.open("w", encoding="utf-8") as report:
        for title, section in {
            "Kernels of known duration": session.doctor,
            "Every method": session.softmax,
            "Clocks and sustained load": session.clocks,
            "Memory bandwidth": session.bandwidth,
            "Tuning": session.tuning,
            "Accesses": session.accesses,
            "Trace and capture": session.applications,
            "Beside PyTorch and Triton": session.peers,
            "With PyTorch and Triton": session.interfaces,
            "Device-independent tests": session.tests,
            "Under the tuners of Triton and Inductor": session.tuners,
            "A fault and a timeout": session.failures,
            "Summary": session.summary,
        }.items():
            try:
                text = section()
            except StepError as error:
                text = session.excuse(error)
            except Exception as error:
                (session.logs / f"{section.__name__}.traceback").write_text(traceback.format_exc(), encoding="utf-8")
                text = session.excuse(StepError(f"the script failed: {error!r}"))
            print(f"## {title}\n\n{text}\n", file=report, flush=True)
            sys.stdout.buffer.write(f"## {title}\n\n{text}\n\n".encode())
            sys.stdout.flush()


def main() -> int:
    parser = argparse.ArgumentParser(prog="hardware-report.sh", description=__doc__)
    parser.add_argument("--device", default=os.environ.get("HIPTIME_DEVICE", "auto"), help="hip:0, cuda:0 or cpu")
    parser.add_argument("--out", type=Path, default=Path("hardware-report"), help="the folder to write")
    parser.add_argument("--small", action="store_true", help="tiny shapes, to try the script itself")
    arguments = parser.parse_args()
    if not (HERE / "hiptime").is_file():
        parser.error(f"{HERE} has no hiptime binary; run this from the folder that --pack made")
    noted = HERE / "processor"
    if noted.is_file() and (packed_for := noted.read_text().strip()) != platform.machine():
        parser.error(f"this kit is for {packed_for}; pack one on a machine with an {platform.machine()} processor")
    try:
        arguments.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot make {arguments.out}: {error.strerror}")

    # Whoever ends the run early still gets the logs.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory() as scratch:
        session = Session(arguments.device, Path(scratch), arguments.small)
        try:
            write_report(session, arguments.out / "report.md")
        finally:
            shutil.make_archive(str(arguments.out.resolve() / "logs"), "gztar", scratch, "logs")
    return int(session.failed)


if __name__ == "__main__":
    sys.exit(main())
