import decimal

import numpy as np
import pytest
import pywt

from wavefit.transform import filter_bank, filters

NAMES = ["haar", "db2", "db7", "db10", "sym4", "sym5", "sym8", "coif2", *pywt.wavelist("bior"), "rbio3.3"]


@pytest.mark.parametrize("name", NAMES)
def test_taps_are_those_of_pywavelets(name):
    bank = filter_bank(name)
    ours = bank.low[::-1], bank.high[::-1], bank.synthesis_low, bank.synthesis_high
    np.testing.assert_allclose(ours, pywt.Wavelet(name).filter_bank, rtol=0, atol=1e-11)


@pytest.mark.parametrize("name", NAMES)
def test_filters_are_dual_to_the_last_digit(name):
    bank = filter_bank(name)
    products = np.correlate(bank.low, bank.synthesis_low, "full")[1::2]
    np.testing.assert_allclose(products, np.arange(len(products)) == len(products) // 2, rtol=0, atol=5e-16)


@pytest.mark.parametrize("name", NAMES)
def test_moments_counts_the_polynomials_that_leave_no_detail(name):
    bank = filter_bank(name)
    moments = bank.high @ np.vander(np.linspace(-1, 1, len(bank.high)), bank.moments + 1, increasing=True)
    assert abs(moments[:-1]).max() < 1e-15
    assert abs(moments[-1]) > 1e-8


def test_the_callers_decimal_context_does_not_matter():
    with decimal.localcontext(prec=3, traps=[decimal.Inexact, decimal.FloatOperation]):
        fresh = filters._build.__wrapped__("sym4")
    np.testing.assert_array_equal(fresh.low, filter_bank("sym4").low)


def test_cdf_names():
    assert np.count_nonzero([filter_bank("cdf53").low, filter_bank("cdf53").high], axis=1).tolist() == [5, 3]
    assert np.count_nonzero([filter_bank("cdf97").low, filter_bank("cdf97").high], axis=1).tolist() == [9, 7]
