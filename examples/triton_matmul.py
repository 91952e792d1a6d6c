"""Searches a Triton matmul's configs, checks each against NumPy, and keeps the winner. It needs a GPU, and no torch.

python examples/triton_matmul.py [SIZE [TRIALS]]
"""

import sys
from typing import Any

import numpy as np
import triton
import triton.language as tl

import hiptime


@triton.jit
def matmul(
    c: tl.tensor,
    a: tl.tensor,
    b: tl.tensor,
    n: tl.tensor,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for start in range(0, n, DEPTH):
        depths = start + tl.arange(0, DEPTH)
        left = tl.load(a + rows * n + depths[None, :], mask=(rows < n) & (depths[None, :] < n), other=0.0)
        right = tl.load(b + depths[:, None] * n + columns, mask=(depths[:, None] < n) & (columns < n), other=0.0)
        total = tl.dot(left, right, total)
    tl.store(c + rows * n + columns, total, mask=(rows < n) & (columns < n))


def main(n: int = 1024, trials: int = 50) -> None:
    a, b = np.random.default_rng(0).standard_normal((2, n, n)).astype(np.float16)

    def build(config: dict[str, Any]) -> hiptime.Program:
        grid = (triton.cdiv(n, config["ROWS"]), triton.cdiv(n, config["COLUMNS"]))
        return hiptime.Program.triton(matmul, f"f32:{n}x{n}:out", a, b, grid=grid, **config)

    sizes = [16, 32, 64, 128, 256]
    report = hiptime.tune(
        space={"ROWS": sizes, "COLUMNS": sizes, "DEPTH": sizes[:4], "num_warps": [1, 2, 4, 8], "num_stages": [1, 2]},
        params={"n": n},
        restrict=["ROWS <= n and COLUMNS <= n", "ROWS * COLUMNS <= 8192 * num_warps"],
        build=build,
        reference=lambda a, b: a.astype(np.float32) @ b.astype(np.float32),
        trials=trials,
        store="matmul.db",
        source=matmul,
    )
    print(report)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
