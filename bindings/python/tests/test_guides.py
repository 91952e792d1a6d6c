"""The samples of the manual's guides, as they stand there."""

import re
from pathlib import Path

from support import need, need_hipcc, run_file, run_with_torch, standin

GUIDES = Path(__file__).parents[3] / "docs/guides"


def samples(guide):
    return re.findall(r"```python\n(.*?)```", (GUIDES / guide).read_text(), re.DOTALL)


def test_a_compiler_times_races_and_survives_its_candidates():
    printed = run_file("\n".join(samples("compiler.md")), HIPTIME_DEVICE="cpu")
    assert "['fault', 'wrong']" in printed


def test_generated_functions_are_graded():
    printed = run_file("\n".join(samples("grading.md")), HIPTIME_DEVICE="cpu")
    assert re.findall(r"^\w+: (\w+)$", printed, re.MULTILINE) == ["ok", "ok", "wrong", "wrong", "fault"]


def test_torch_compile_goes_through_hiptime():
    cache = str(Path("inductor").resolve())
    assert " tuned " in run_with_torch(samples("torch-and-triton.md")[0], TORCHINDUCTOR_CACHE_DIR=cache)


def test_tritons_tuner_goes_through_hiptime():
    need("triton")
    need_hipcc()
    tensors = "import numpy as np\nfrom triton_driver import Driver, Tensor\nDriver.activate()\n"
    tensors += "x, y = (Tensor(np.ones(4096, np.float32)) for _ in range(2))\n"
    script = tensors + samples("torch-and-triton.md")[1]
    assert "BLOCK: " in run_file(script, HIPTIME_DEVICE="hip:0", HIPTIME_HIP_LIBRARY=standin())
