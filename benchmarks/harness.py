"""What every benchmark shares: timing, tables, and the folder of public data."""

import os
import time
from pathlib import Path

import numpy as np


def data_file(name):
    """The path of a public data set under $WAVEFIT_DATA, or None if it is not there."""
    path = Path(os.environ.get("WAVEFIT_DATA", "data")) / name
    return path if path.exists() else None


def seconds(call, budget=0.3):
    """The shortest time of a call, after one run that warms it up, repeating for about ``budget`` seconds."""
    call()
    times, deadline = [], time.perf_counter() + budget
    while not times or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def geometric_mean(ratios):
    return float(np.exp(np.mean(np.log(list(ratios)))))


def table(title, header, rows, note=""):
    """Print a Markdown table, floats to three digits, and under it a note on the method and the result."""

    def line(cells):
        return "| " + " | ".join(f"{c:.3g}" if _is_short(c) else _whole(c) for c in cells) + " |"

    print(f"\n### {title}\n", line(header), line("---" for _ in header), *map(line, rows), sep="\n")
    print(f"\n{note}" if note else "", flush=True)


def _is_short(cell):
    return isinstance(cell, float | np.floating) and not 1e3 <= abs(cell) < 1e9


def _whole(cell):
    return cell if isinstance(cell, str) else f"{cell:,.0f}"
