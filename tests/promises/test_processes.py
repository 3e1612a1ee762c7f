"""The package after fork, under joblib, compiling in several processes at once, and installed read-only."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from promises.jobs import CLASSES, ROWS, SIGNAL, TARGET

import wavefit as wf

# The cheapest call that compiles a kernel.
COMPILING = """
import numpy as np, wavefit as wf
print(wf.__file__, wf.langevin.activation(np.arange(3.0), 0.5).tolist())
"""
FORKING = """
import multiprocessing, numpy as np, wavefit as wf
rng = np.random.default_rng(0)
image, X = rng.normal(size=(600, 600)), rng.uniform(size=(40, 2))

def work(_):
    f = wf.scattered.fit_table(X, np.sin(4 * X.prod(axis=1)), n_wavelons=2, n_networks=2, workers=2)
    blob = wf.compress(image, max_error=0.1, workers=2)
    return wf.denoise(image, effort="fast", workers=2).sum(), f(X).sum(), blob

before = work(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map_async(work, range(2)).get(120) == [before, before]
"""


def start(script, **options):
    return subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True, **options)


def output(process):
    printed, _ = process.communicate(timeout=600)
    assert process.returncode == 0
    return printed


def expected():
    return str(wf.langevin.activation(np.arange(3.0), 0.5).tolist())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork here.")
def test_a_forked_child_works_after_its_parent_used_threads():
    output(start(FORKING))


def test_joblib_runs_functions_and_returns_estimators():
    small = {"n_wavelons": 2, "n_networks": 2}
    regressor, classifier = wf.WaveletRegressor(**small), wf.WaveletClassifier(**small)
    calls = [(wf.denoise, SIGNAL), (regressor.fit, ROWS, TARGET), (classifier.fit, ROWS, CLASSES)]
    # With max_nbytes=0, every array arrives as a read-only map of a file.
    clean, *fitted = joblib.Parallel(2, max_nbytes=0)(joblib.delayed(f)(*arrays) for f, *arrays in calls)
    np.testing.assert_array_equal(clean, wf.denoise(SIGNAL))
    for there, (fit, *arrays) in zip(fitted, calls[1:], strict=True):
        np.testing.assert_array_equal(there.model_(ROWS), fit(*arrays).model_(ROWS))


def test_processes_that_compile_at_once_leave_a_good_cache(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    for process in [start(COMPILING, env=environment) for _ in range(3)]:
        assert expected() in output(process)
    printed = output(start(COMPILING, env=environment | {"NUMBA_DEBUG_CACHE": "1"}))
    assert expected() in printed and "data loaded" in printed and "data saved" not in printed


def test_an_install_with_nowhere_to_write_works(tmp_path):
    """A file where each cache folder would go stops even root, whom permissions would not."""
    package = shutil.copytree(
        Path(wf.__file__).parent, tmp_path / "wavefit", ignore=shutil.ignore_patterns("__pycache__")
    )
    for marker in package.rglob("__init__.py"):
        marker.with_name("__pycache__").touch()
    home = tmp_path / "home"
    home.touch()
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA", "XDG"))}
    before = set(tmp_path.rglob("*"))
    printed = output(start(COMPILING, cwd=tmp_path, env=environment | {"HOME": str(home)}))
    assert printed.startswith(str(package)) and expected() in printed
    assert set(tmp_path.rglob("*")) == before
