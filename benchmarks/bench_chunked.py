"""Denoising on Dask and from file to file, beside denoising in memory.

At full size: ``python -m benchmarks.bench_chunked --gigabytes 8``, which needs 27 GB of temporary disk space.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import dask
import dask.array as da
import numpy as np
from distributed import LocalCluster

import wavefit as wf

from .harness import seconds, table


def volume(side):
    x = da.arange(side, chunks=128, dtype=np.float32) / 40
    waves = da.sin(x)[:, None, None] * da.cos(x)[:, None] + (da.sin(x) > 0)
    return waves + 0.2 * da.random.default_rng(0).standard_normal(waves.shape, chunks=128, dtype=np.float32)


def in_memory(side, workers):
    """Seconds a sample, from one run."""
    values = volume(side).compute()
    wf.denoise(values[:100, :100, :100])
    start = time.perf_counter()
    wf.denoise(values, workers=workers)
    return (time.perf_counter() - start) / values.size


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


def arrays():
    rows = []
    for shape, chunks in ((2**23 + 1,), 10**6), ((2999, 3001), 1000), ((219, 221, 223), 100):
        phase = sum(np.ix_(*(np.arange(n, dtype=np.float32) / 40 for n in shape)))
        x = np.sin(phase) + 0.2 * np.random.default_rng(0).standard_normal(shape, np.float32)
        array = da.from_array(x, chunks, name=False)
        for effort in "full", "fast":
            memory, times = seconds(partial(wf.denoise, x, effort=effort, workers=1)), []
            for k in 1, 2:
                with dask.config.set(num_workers=k):
                    times.append(seconds(lambda a=array, e=effort: wf.chunked.denoise(a, effort=e).compute()))
            rows.append(
                [" x ".join(map(str, shape)), effort, memory, *times, times[0] / memory, times[0] / times[1]]
            )
    table(
        "Dask arrays in memory, float32",
        ["Shape", "Effort", "wf.denoise, s", "One thread", "Two threads", "Cost", "Speed-up"],
        rows,
        "Times include learning and joining the result. The cost is against wf.denoise on one thread.",
    )


def files(gigabytes):
    side = round((gigabytes * 1e9 / 4) ** (1 / 3))
    memory = {k: in_memory(min(side, 500), k) for k in (1, 2)}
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
        "In memory is wf.denoise on the same volume (at most 500^3) with as many threads, in ns a sample. "
        "The cluster's scheduler shares the cores with its workers. "
        "Targets: a cost of 1.5, a speed-up of 1.7, and 2 GB of memory for 8 GB.",
    )


def run(gigabytes=0.5):
    arrays()
    files(gigabytes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=0.5)
    run(parser.parse_args().gigabytes)
