"""Runs on a real cluster of two worker processes, which listens on loopback only."""

import os
import platform

import dask.array as da
import joblib
import numpy as np
import psutil
import pytest
import zarr
from chunked.samples import noisy
from distributed import Client, LocalCluster, get_task_stream

import wavefit as wf
from wavefit import chunked
from wavefit._threads import listener
from wavefit.chunked._memory import reusing_memory


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def case():
    values = noisy((400, 410))
    values[100:130, 200:300] = np.nan
    return values, wf.denoise(values)


def test_a_dask_array_on_a_cluster(cluster, case):
    values, expected = case
    with Client(cluster), get_task_stream() as stream:
        result = chunked.denoise(da.from_array(values, (150, 170))).compute()
    np.testing.assert_allclose(result, expected, atol=2e-5)
    assert len({task["worker"] for task in stream.data}) == 2


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="concerns glibc's allocator")
def test_a_worker_reuses_memory_within_a_task_and_only_there(cluster):
    def page_faults():
        import resource

        def count():
            before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
            for _ in range(50):
                np.ones(2**17), np.ones(2**17)
            return resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before

        with reusing_memory():
            inside = count()
        return inside, count()

    with Client(cluster) as client:
        inside, outside = client.submit(page_faults).result()
    assert inside < outside / 5


def test_joblib_spreads_a_swarm_over_the_cluster(cluster):
    X = np.random.default_rng(0).uniform(-1, 1, (60, 2))
    y = np.sin(3 * X[:, 0]) * X[:, 1] + 0.1 * X[::-1, 0]
    expected = wf.fit(X, y, method="constructive")(X)
    with Client(cluster), get_task_stream() as stream, joblib.parallel_config(backend="dask"):
        model = wf.fit(X, y, method="constructive")
    np.testing.assert_allclose(model(X), expected, atol=1e-9)
    assert len({task["worker"] for task in stream.data}) == 2


def test_losing_a_worker_in_mid_run_changes_nothing(cluster, case, tmp_path):
    values, expected = case
    zarr.create_array(tmp_path / "in.zarr", data=values, chunks=(100, 100))
    with Client(cluster) as client:
        victims = [*client.run(os.getpid).values()][:1]

    def kill_one(label, done, total):
        if label == "Denoising" and victims and done < total / 2:
            psutil.Process(victims.pop()).kill()

    token = listener.set(kill_one)
    try:
        chunked.denoise_file(tmp_path / "in.zarr", tmp_path / "out.zarr", scheduler=cluster.scheduler_address)
    finally:
        listener.reset(token)
    assert not victims
    np.testing.assert_allclose(zarr.open(tmp_path / "out.zarr")[...], expected, atol=2e-5)
