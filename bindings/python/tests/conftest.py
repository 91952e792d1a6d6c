import os

import pytest

os.environ.setdefault("HIPTIME_DEVICE", "cpu")
# A server's last cache takes long to flush, and no test depends on it being cold.
os.environ.setdefault("HIPTIME_LAST_CACHE_BYTES", str(1 << 20))


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
