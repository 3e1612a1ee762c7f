import numpy as np
import pytest
import pywt

from wavefit.transform import Frame, filter_bank


def slow_bands(x, wavelet, level, strides):
    bank, levels = filter_bank(wavelet), []
    for j in range(level):
        bands = [x]
        for stride in strides:
            bands = [
                sum(tap * np.roll(band, (len(taps) // 2 - k) * (stride << j)) for k, tap in enumerate(taps))
                for band in bands
                for taps in (bank.low, bank.high)
            ]
        levels.append(bands)
        x = bands[0]
    return np.array(levels)


@pytest.mark.parametrize("wavelet", ["db1", "db3", "sym8", "cdf97"])
@pytest.mark.parametrize(
    ("n", "strides"), [(1, [1]), (7, [1]), (1001, [1]), (143, [14, -1]), (210, [42, 7, 1])]
)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 2e-5)])
def test_the_bands_are_rolled_sums_and_give_the_array_back(wavelet, n, strides, dtype, tolerance):
    x = np.random.default_rng(n).standard_normal(2 * n).astype(dtype)[::2]
    frame = Frame(wavelet, 3, np.array(strides))
    bands = frame.analyze(x)
    np.testing.assert_allclose(bands, slow_bands(x, wavelet, 3, strides), atol=tolerance)
    np.testing.assert_array_equal(frame.analyze(x, details=False), bands[:, :1])
    np.testing.assert_allclose(frame.synthesize(bands), x, atol=tolerance)


def test_the_coefficients_are_those_of_pywavelets_up_to_a_shift():
    x = np.random.default_rng(0).standard_normal(256)
    theirs = np.array(pywt.swt(x, "db4", 4))[::-1]
    np.testing.assert_allclose(
        np.sort(Frame("db4", 4, np.array([1])).analyze(x)), np.sort(theirs), atol=1e-12
    )


def test_bands_of_another_frame_are_refused():
    with pytest.raises(ValueError, match="not what"):
        Frame("db2", 2, np.array([1])).synthesize(np.zeros((2, 1, 8)))
