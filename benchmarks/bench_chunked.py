"""Denoising a stored volume box by box, beside denoising in memory.

At full size: ``python -m benchmarks.bench_chunked --gigabytes 8``, which needs 27 GB of temporary disk space.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import dask.array as da
import numpy as np
from distributed import LocalCluster

import wavefit as wf

from .harness import seconds, table


def volume(side):
    x = da.arange(side, chunks=128, dtype=np.float32) / 40
    waves = da.sin(x)[:, None, None] * da.cos(x)[:, None] + (da.sin(x) > 0)
    return waves + 0.2 * da.random.default_rng(0).standard_normal(waves.shape, chunks=128, dtype=np.float32)


def stream(folder, options):
    """Seconds for the whole job, and this process's peak memory in GB."""
    wf.chunked.denoise_file(folder / "warm.zarr", folder / "out.zarr", **options)
    start = time.perf_counter()
    wf.chunked.denoise_file(folder / "in.zarr", folder / "out.zarr", **options)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, peak / 1e9


def in_fresh_process(folder, **options):
    with multiprocessing.get_context("forkserver").Pool(1) as pool:
        return pool.apply(stream, (folder, options))


def on_cluster(folder, n_workers):
    with LocalCluster(
        n_workers=n_workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        return stream(folder, {"scheduler": cluster.scheduler_address})[0]


def run(gigabytes=0.25):
    side, sample = round((gigabytes * 1e9 / 4) ** (1 / 3)), volume(256).compute()
    memory = {k: seconds(lambda k=k: wf.denoise(sample, workers=k)) / sample.size for k in (1, 2)}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        volume(side).to_zarr(folder / "in.zarr")
        volume(140).to_zarr(folder / "warm.zarr")
        threads = {k: in_fresh_process(folder, workers=k) for k in (1, 2)}
        processes = {k: (on_cluster(folder, k), "") for k in (1, 2)}
    rows = [
        [
            kind,
            k,
            taken,
            1e9 * taken / side**3,
            1e9 * memory[k],
            taken / side**3 / memory[k],
            runs[1][0] / taken,
            peak,
        ]
        for kind, runs in (("Threads", threads), ("Cluster", processes))
        for k, (taken, peak) in runs.items()
    ]
    table(
        f"A float32 volume of {side}^3 ({gigabytes:g} GB), from Zarr to Zarr",
        ["On", "Workers", "Seconds", "ns a sample", "In memory", "Cost", "Speed-up", "Peak memory, GB"],
        rows,
        "Times include learning, and reading and writing with Zarr's default compression. "
        "In memory is wf.denoise on 256^3 with as many threads, in ns a sample. "
        "Targets: a cost of 1.5, a speed-up of 1.7, and 2 GB of memory for 8 GB.",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=0.25)
    run(parser.parse_args().gigabytes)
