"""The arrays behind the files in fixtures/. They use only arithmetic that is the same on every processor.

Running this file writes the fixtures that are missing. Never rewrite one: later versions must read it.
"""

from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent / "fixtures"


def noise(*shape):
    """Numbers in [-0.5, 0.5) from a hash of their position."""
    state = np.arange(1, np.prod(shape) + 1, dtype=np.uint64)
    for _ in range(3):
        state = (state ^ state >> 29) * 0x9E3779B97F4A7C15
    return (state >> 40).reshape(shape) / 2**24 - 0.5


def hills(*shape, width=9):
    """Smooth bumps, about ``width`` samples across."""
    axes, total = np.indices(shape, sparse=True), 0
    for *place, height in noise(60, len(shape) + 1):
        distances = [(x - (p + 0.5) * n) / width for x, p, n in zip(axes, place, shape, strict=True)]
        total = total + height / (1 + sum(d * d for d in distances))
    return total


def _with_gaps(values):
    values[10:20, 5:30], values[3, 3], values[30:, 40:] = np.nan, -np.inf, 9.97e36
    return values


CASES = {
    "constant": (np.full((3, 4), -7, ">i2"), {"max_error": 0}),
    "empty": (np.zeros((0, 5), "f2"), {"max_error": 1}),
    "signal": (
        (1000 * hills(900) + 40 * noise(900)).astype("i2"),
        {"max_error": 2, "labels": {"unit": "µV"}},
    ),
    "decimals": (np.rint(100 * hills(24, 30) + 9 * noise(24, 30)) / 10, {"max_error": 0}),
    "background": (
        (hills(9, 12, 20) + noise(9, 12, 20) + 9) * (noise(9, 12, 20).cumsum(2) > 0),
        {"max_error": 0.05},
    ),
    "float_bits": (hills(12, 17), {"max_error": 0}),
    "integer_bits": ((noise(200).cumsum() * 2.0**58).astype("i8"), {"max_error": 1000}),
    "tight": (hills(2, 3, 4, 5), {"max_error": 1e-13}),
    "gaps": (_with_gaps(hills(48, 64).astype("f4")), {"max_error": 0.01}),
    "field": (hills(200, 200, width=4), {"max_error": 2e-5}),
    "volume": (hills(32, 33, 40, width=12), {"max_error": 1e-5}),
    "thin": (hills(12, 40, 40, width=20).astype("f4"), {"rmse": 0.002}),
    "peak": (1 / (0.01 + np.square(np.indices((70, 70)) - 30).sum(0) / 900), {"rmse": 0.1}),
    "front": (
        hills(150, 180, width=40) + (np.square(np.indices((150, 180))).sum(0) > 9e3),
        {"max_error": 0.01},
    ),
    "blocks": ((np.arange(1_200_000) // 50_000).astype("u1").reshape(1200, 1000), {"max_error": 0}),
}


def holds(name, restored):
    """Whether this is the case's array, within its bound."""
    values, options = CASES[name]
    finite = np.isfinite(values)
    off = abs(restored[finite] - values[finite]).astype(float)
    error = np.sqrt(np.mean(off**2)) if "rmse" in options else off.max(initial=0)
    same = restored.dtype == values.dtype and np.array_equal(
        restored[~finite], values[~finite], equal_nan=True
    )
    return same and error <= options.get("rmse", options.get("max_error"))


if __name__ == "__main__":
    from wavefit import compress

    for name, (values, options) in CASES.items():
        if not (path := FOLDER / f"{name}.wfz").exists():
            path.write_bytes(compress(values, **options))
