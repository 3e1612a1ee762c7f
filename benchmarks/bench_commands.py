"""Commands: start-up, whole small jobs, and reading large tables."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from wavefit.cli import files
from wavefit.cli.options import Reading
from wavefit.datasets.records import CO2_PATH

from .harness import seconds, table

ROWS = 1_000_000


def wall(folder, *arguments, **environment):
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    subprocess.run(command, cwd=folder, env=os.environ | environment, check=True, capture_output=True)
    return time.perf_counter() - start


def whole_commands(folder):
    rng = np.random.default_rng(0)
    a, b = rng.uniform(-1, 1, (2, 200))
    pl.DataFrame({"a": a, "b": b, "y": a * np.sin(3 * b) + rng.normal(0, 0.05, 200)}).write_csv(
        folder / "t.csv"
    )
    np.save(folder / "a.npy", np.outer(np.hanning(512), np.hanning(512)) + rng.normal(0, 0.05, (512, 512)))
    (folder / "co2.csv").write_bytes(CO2_PATH.read_bytes())
    jobs = [
        ("--help", "0.3"),
        ("fit co2.csv -o co2.wfm", "2"),
        ("fit co2.csv -o co2.wfm --plot co2.png", ""),
        ("fit t.csv --y y -o t.wfm", "2"),
        ("predict t.wfm t.csv", ""),
        ("denoise a.npy -o b.npy", ""),
        ("compress a.npy -o a.wfz --max-error 0.01", ""),
    ]
    rows = [("`import numba`, for scale", min(wall(folder, "-c", "import numba") for _ in range(2)), "")]
    for line, target in jobs:
        rows.append(
            (f"`{line}`", min(wall(folder, "-m", "wavefit", *line.split()) for _ in range(2)), target)
        )
    for line, _ in jobs[2:4]:
        with tempfile.TemporaryDirectory() as cache:
            first = wall(folder, "-m", "wavefit", *line.split(), NUMBA_CACHE_DIR=cache)
        rows.append((f"`{line}`, compiling", first, "30"))
    note = "A new process, the better of two runs. co2.csv has 2,284 rows, t.csv 200; a.npy is 512 x 512."
    table("Whole commands", ["Command", "Seconds", "Target"], rows, note)


def large_tables(folder):
    rng = np.random.default_rng(0)
    pair = pl.DataFrame({"x": np.arange(ROWS) / 1000, "y": rng.normal(size=ROWS)})
    dated = pair.with_columns(x=(60_000_000 * pl.int_range(ROWS) + 16 * 10**14).cast(pl.Datetime("us")))
    wide = pl.DataFrame(rng.normal(size=(ROWS, 9)))
    german = {"separator": ";", "decimal_comma": True}
    day_first = "%d/%m/%Y %H:%M"
    forms = [
        ("100 rows of two numbers", pair.head(100), {}, {}),
        ("Two numbers", pair, {}, {}),
        ("Semicolons and decimal commas", pair, german, {"sep": ";", "decimal": ","}),
        ("Aligned columns", pair, {"separator": " "}, {"sep": r"\s+"}),
        (
            "Day-first dates",
            dated,
            {"datetime_format": day_first},
            {"parse_dates": [0], "date_format": day_first},
        ),
        ("Nine numbers", wide, {}, {}),
    ]
    path, rows = folder / "large.csv", []
    for name, frame, written, told in forms:
        frame.write_csv(path, float_precision=6, **written)
        ours, theirs = seconds(lambda: read_all(path)), seconds(lambda told=told: pd.read_csv(path, **told))
        rows.append((name, path.stat().st_size / 1e6, ours, theirs))
    note = (
        "A million rows, except in the first. We find the format and check every cell; pandas is told the "
        f"format. The slowest takes {max(row[2] for row in rows) - rows[0][2]:.2f} s more than the small "
        "table (target: 1 s)."
    )
    table("Reading a table", ["Table", "MB", "wavefit, s", "pandas, s"], rows, note)


def read_all(path):
    read = files.read_table(path, Reading())
    return [read.column(index) for index in read.candidates()]


def run():
    with tempfile.TemporaryDirectory() as folder:
        whole_commands(Path(folder))
        large_tables(Path(folder))
