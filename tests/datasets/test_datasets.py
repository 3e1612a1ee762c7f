import numpy as np
import pytest
import pywt
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import quad

from wavefit import datasets


@pytest.mark.parametrize("name", datasets.DONOHO_JOHNSTONE)
def test_signals_agree_with_pywavelets(name):
    assert_allclose(datasets.donoho_johnstone(name, 1024), pywt.data.demo_signal(name, 1024), atol=1e-12)


def test_the_density_integrates_to_one():
    assert_allclose(quad(datasets.sinusoidal_density, -3, 3, points=[-2 * np.pi / 3, 0, np.pi / 3])[0], 1)


def test_the_weierstrass_curve_is_self_similar():
    x = np.linspace(0, 0.5, 50)
    assert_allclose(
        datasets.weierstrass(x, 1), np.sin(5 * x) + datasets.weierstrass(1.5 * x, 1) / 1.5, atol=1e-11
    )


def test_zb_is_continuous():
    assert abs(np.diff(datasets.curve("ZB", 20_001)[1])).max() < 0.005


def test_co2_is_weekly_with_its_gaps():
    years, ppm = datasets.co2()
    assert_allclose(np.diff(years), 7 / 365.2425)
    assert (len(ppm), np.isnan(ppm).sum()) == (2284, 59)


def test_the_penguin_split_is_a_seeded_partition():
    data = datasets.penguins()
    assert_array_equal(np.unique(data.y, return_counts=True)[1], [151, 68, 123])
    assert_array_equal(np.sort(np.r_[data.train, data.test]), np.arange(342))
    assert_array_equal(data.train, datasets.penguins().train)
    assert set(data.train) != set(datasets.penguins(1).train)
