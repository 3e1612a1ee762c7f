"""Every feature: growth with size, memory and first calls."""

import json
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial

import numpy as np

import wavefit as wf

from .harness import seconds, table


def field(n, ndim=1, dtype=float, gaps=0.0):
    rng, side = np.random.default_rng(0), round(n ** (1 / ndim)) | 1
    phase = sum(np.ix_(*(np.linspace(0, 4 + axis, side) for axis in range(ndim))))
    values = rng.normal(np.sin(phase**1.5) + (phase > 3), 0.1)
    return np.where(rng.random(values.shape) < gaps, np.nan, values).astype(dtype)


def rows(n, d=6):
    rng = np.random.default_rng(0)
    X = rng.random((n, d))
    return X, rng.normal(np.sin(5 * X[:, 0]) * X[:, -1] + X[:, d // 2], 0.1)


def classes(n):
    X, y = rows(n)
    return X, y > 0.6


def plant(n):
    from .plants import BLOCKS, experiment

    return experiment(BLOCKS["input saturation"][0], 0, 0.05, n=n)[:2]


def torch_step(n):
    import torch

    x = torch.from_numpy(field(n, 2, np.float32)).requires_grad_()
    forward, inverse = wf.nn.DWT("db4", level=3, ndim=2), wf.nn.IDWT("db4", level=3, ndim=2)
    return lambda: inverse(forward(x)).sum().backward()


def dask_denoise(n):
    import dask.array as da

    lazy = da.from_array(field(n, 3, np.float32), chunks=100)
    return lambda: wf.chunked.denoise(lazy).compute()


def simulation(n):
    u, y = plant(n)
    return partial(wf.NARX().fit(*plant(1000)).simulate, u, y[:50])


#: name -> the usual number of samples, and a function from such a number to the call that is timed
FEATURES = {
    "`dwt`, image": (10**6, lambda n: partial(wf.dwt, field(n, 2))),
    "`denoise`, signal": (10**6, lambda n: partial(wf.denoise, field(n))),
    "`denoise`, float32 image with gaps": (10**6, lambda n: partial(wf.denoise, field(n, 2, "f", 0.03))),
    '`denoise`, volume, `effort="fast"`': (10**6, lambda n: partial(wf.denoise, field(n, 3), effort="fast")),
    "`fit_grid`, image": (10**6, lambda n: partial(wf.fit_grid, field(n, 2))),
    "`fit_grid(keep=50)`, signal": (10**6, lambda n: partial(wf.fit_grid, field(n), keep=50)),
    "grid model at points": (10**6, lambda n: partial(wf.fit_grid(field(10**5, 2)), 300 * rows(n, 2)[0])),
    "`fit`, uneven record": (10**5, lambda n: partial(wf.fit, *rows(n, 1), method="grid")),
    "`fit`, table": (10**4, lambda n: partial(wf.fit, *rows(n))),
    "table model at points": (10**5, lambda n: partial(wf.fit(*rows(500)), rows(n)[0])),
    "`WaveletClassifier.fit`": (3000, lambda n: partial(wf.WaveletClassifier().fit, *classes(n))),
    "`WaveletDensity.fit`, 2-D": (10**6, lambda n: partial(wf.WaveletDensity().fit, rows(n, 2)[0])),
    "`NARX.fit`": (3000, lambda n: partial(wf.NARX().fit, *plant(n))),
    "`NARX.simulate`": (10**5, simulation),
    "`compress`, volume": (10**6, lambda n: partial(wf.compress, field(n, 3), max_error=0.05)),
    "`decompress`": (10**6, lambda n: partial(wf.decompress, wf.compress(field(n, 3), max_error=0.05))),
    "`nn.DWT`, `IDWT` and backward": (10**6, torch_step),
    "`chunked.denoise`, volume": (10**7, dask_denoise),
}
TINY = 211


def first_call(name, cache):
    """Seconds from the start of a new process to its first tiny result, with this folder as Numba's cache."""
    script = f"from benchmarks.bench_overview import *; FEATURES[{json.dumps(name)}][1](TINY)()"
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True)
    return time.perf_counter() - start


def run():
    lines = []
    for name, (usual, prepare) in FEATURES.items():
        calls = [prepare(n) for n in (TINY, usual, 10 * usual)]
        times = [1e3 * seconds(call) for call in calls]
        tracemalloc.start()
        calls[1]()
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        copy = 1e3 * seconds(np.ones(usual).copy, 0.05)
        with tempfile.TemporaryDirectory() as cache:
            starts = [first_call(name, cache) for _ in range(2)]
        lines.append([name, usual, *times, times[2] / times[1], copy, peak, *starts])
    header = ["Call", "n", f"{TINY} samples, ms", "n, ms", "10 n, ms", "Growth", "Copying n floats, ms"]
    table(
        "Sizes and first calls",
        [*header, "Peak at n, MB", "Very first call, s", "First call, s"],
        lines,
        "Growth is the time for 10 n over that for n (target 12). The peak is what the call allocates, by "
        "`tracemalloc`, which does not see PyTorch's own tensors. First calls count a whole new process, "
        "imports and set-up included; the very first one also compiles.",
    )
