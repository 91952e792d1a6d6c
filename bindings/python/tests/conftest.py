import os

import pytest

os.environ.setdefault("HIPTIME_DEVICE", "cpu")
# A server's last cache takes long to flush, and no test depends on it being cold.
os.environ.setdefault("HIPTIME_LAST_CACHE_BYTES", str(1 << 20))


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pytest_terminal_summary(terminalreporter):
    """Adds to the count that scripts/test.sh ends with."""
    with open(os.environ.get("HIPTIME_TEST_SKIPPED", os.devnull), "a", encoding="utf-8") as skipped:
        for report in terminalreporter.stats.get("skipped", []):
            print(report.nodeid, report.longrepr[2].removeprefix("Skipped: "), sep="\t", file=skipped)
