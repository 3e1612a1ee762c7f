import json

import numpy as np
import pytest
import pywt
from numpy.testing import assert_allclose

import wavefit as wf
from wavefit import datasets
from wavefit.grid import compression_curve, describe

INDICES = [0.4, 1, 2, 3, np.inf]


def norm(values, p):
    return np.linalg.norm(np.ravel(values), p)


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize("p", INDICES)
@pytest.mark.parametrize("q", INDICES)
def test_the_norm_is_equation_6(d, p, q):
    values, s = np.random.default_rng(0).normal(size=(16,) * d), 0.7
    coarse, *levels = pywt.wavedecn(values / 4**d, "haar")
    terms = [2 ** (j * (s + d / 2 - d / p)) * norm(list(bands.values()), p) for j, bands in enumerate(levels)]
    assert_allclose(wf.besov_norm(wf.dwt(values, "haar"), s, p, q), norm([norm(coarse, p), *terms], q))


def test_the_norm_stays_bounded_only_up_to_the_true_smoothness():
    def growth(s):
        small, large = (wf.besov_norm(wf.dwt(datasets.curve("tear", n)[1]), s, 2, 2) for n in (2**10, 2**16))
        return large / small

    assert growth(0.6) < 1.05 and growth(1.5) > 4


@pytest.mark.parametrize("scale", [1e-300, 1e300, 0])
def test_the_norm_is_homogeneous(scale):
    values = np.random.default_rng(1).normal(size=(5, 70))
    assert_allclose(
        wf.besov_norm(wf.dwt(values * scale), 1, 3, 2), scale * wf.besov_norm(wf.dwt(values), 1, 3, 2)
    )


@pytest.mark.parametrize("indices", [(1, 0, 1), (1, 2, -1), (1, np.nan, 2), (np.inf, 2, 2), ("1", 2, 2)])
def test_indices_out_of_range_are_refused(indices):
    with pytest.raises(ValueError, match=r"must be (in the range 0 <|a finite)"):
        wf.besov_norm(wf.dwt(np.ones(8)), *indices)


@pytest.mark.parametrize("p", [1, 2, np.inf])
def test_smoothness_of_the_papers_curves(p):
    for name, s in {"tear": 0.5 + 1 / p, "weierstrass": 0.5, "density": 1 / p}.items():
        assert wf.smoothness(datasets.curve(name, 16384)[1], p) == pytest.approx(s, abs=0.05)


@pytest.mark.parametrize(("name", "s"), [("tear", 1), ("weierstrass", 0.5), ("density", 0.5)])
def test_smoothness_through_noise(name, s):
    y = datasets.curve(name, 16384)[1]
    noisy = y + y.std() / 7 * np.random.default_rng(0).normal(size=y.size)
    assert wf.smoothness(noisy) == pytest.approx(s, abs=0.2 if name == "tear" else 0.05)


def test_smoothness_of_a_crease_and_of_rows():
    x = np.linspace(-1, 1, 256)
    assert wf.smoothness(abs(x + 0.3 * x[:, None])) == pytest.approx(1.5, abs=0.1)
    walks = np.random.default_rng(0).normal(size=(200, 1024)).cumsum(axis=1)
    assert wf.smoothness(walks, axes=1) == pytest.approx(0.5, abs=0.05)


def test_smoothness_ignores_units_and_gaps():
    y = datasets.curve("weierstrass", 16384)[1]
    assert_allclose([wf.smoothness(y * 1e300), wf.smoothness((y + 1e6) * 1e-300)], wf.smoothness(y), 1e-6)
    y[[100, 5000, 5001]] = np.nan
    assert wf.smoothness(y) == pytest.approx(0.5, abs=0.05)


def test_smoothness_is_nan_where_the_data_cannot_tell():
    x, noise = np.linspace(0, 1, 4096), np.random.default_rng(0).normal(size=4096)
    for values in ([], x[:50] ** 0.5, 0 * x, 3 + 0 * x, x, np.sin(9 * x), noise, x + noise, np.nan * x):
        assert np.isnan(wf.smoothness(values))
    assert np.isnan(wf.smoothness(datasets.curve("chirp")[1]))


def test_the_compression_curve_is_the_error_of_the_rearrangement():
    y = datasets.curve("chirp")[1]
    kept = wf.idwt(wf.grid.Rearrangement(compression=85)(wf.dwt(y)))
    assert_allclose(compression_curve(y, [0, 85, 100]), [0, np.sum((kept - y) ** 2) / (y @ y), 1])


def test_readings():
    readings = {name: describe(datasets.curve(name)[1])["reading"] for name in datasets.PAPER_CURVES}
    assert readings == dict.fromkeys(readings, "piecewise smooth") | {"weierstrass": "fractal"}
    rng, x = np.random.default_rng(0), np.linspace(-1, 1, 128)
    cases = [
        ("noisy", datasets.donoho_johnstone("doppler") + 0.04 * rng.normal(size=1024)),
        ("fractal", rng.normal(size=2000).cumsum()),
        ("piecewise smooth", np.sin(3 * x) + (np.hypot(x, x[:, None]) < 0.6)),
        ("constant", np.full(300, 0.1)),
        ("too short", x),
    ]
    assert [describe(values)["reading"] for _, values in cases] == [reading for reading, _ in cases]
    json.dumps(describe(datasets.co2()[1]), allow_nan=False)
