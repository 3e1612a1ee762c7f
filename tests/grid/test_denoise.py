import numpy as np
import pytest
import pywt
from scipy.ndimage import gaussian_filter
from scipy.signal import lfilter

import wavefit as wf
from wavefit.grid import denoise_report

HEAVISINE = wf.datasets.donoho_johnstone("heavisine", 6000)
EFFORTS = "full", "fast"


def white(shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def waves(shape):
    phase = sum(np.ix_(*(np.linspace(0, 2, n) for n in shape)))
    return np.sin(2 * phase) + (phase > 1.3)


def fractal(shape, exponent, seed=0):
    frequency = np.sqrt(sum(np.ix_(*(np.fft.fftfreq(n) ** 2 for n in shape))))
    gain = np.where(frequency, frequency, np.inf) ** -(exponent + len(shape) / 2)
    return np.fft.ifftn(np.fft.fftn(white(shape, seed)) * gain).real


def mse(a, b):
    return np.mean((a - b) ** 2)


def gain(truth, noisy, **keywords):
    return 10 * np.log10(mse(noisy, truth) / mse(wf.denoise(noisy, **keywords), truth))


def best_threshold_error(truth, noisy):
    """PyWavelets' sym4 with the rule and the threshold that the truth favours."""
    array, slices = pywt.coeffs_to_array(pywt.wavedecn(noisy, "sym4"))
    errors = []
    for rule in "hard", "soft":
        for threshold in np.std(noisy - truth) * np.arange(1, 4.5, 0.5):
            shrunk = pywt.threshold(array, threshold, rule)
            shrunk[slices[0]] = array[slices[0]]
            estimate = pywt.waverecn(pywt.array_to_coeffs(shrunk, slices), "sym4")
            errors.append(mse(estimate[tuple(map(slice, truth.shape))], truth))
    return min(errors)


@pytest.mark.parametrize(
    "truth",
    [
        *(wf.datasets.donoho_johnstone(name, 2049) for name in wf.datasets.DONOHO_JOHNSTONE),
        pywt.data.camera()[100:301, 150:347].astype(float),
        waves((33, 35, 37)),
    ],
)
def test_it_beats_a_threshold_that_knows_the_truth(truth):
    noisy = truth + truth.std() / 4 * white(truth.shape)
    assert mse(wf.denoise(noisy), truth) < 0.75 * best_threshold_error(truth, noisy)


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("shape", [(257,), (140_001,), (61, 67), (7, 3001), (21, 22, 23), (9, 10, 11, 12)])
def test_noise_is_measured_and_removed_in_any_dimension(shape, effort):
    truth = waves(shape)
    report = denoise_report(truth + 0.3 * white(shape), effort=effort)
    assert report.summary()["noise"] == "white"
    assert report.summary()["sigma"] == pytest.approx(0.3, rel=0.15)
    assert mse(report.values, truth) < 0.3**2 / (4 if effort == "full" else 2.5)


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("robust", [False, True])
def test_every_small_shape_comes_back_finite(effort, robust):
    for shape in (
        (),
        (0,),
        (0, 9),
        (1,),
        (4,),
        (5,),
        (12,),
        (13,),
        (1, 40),
        (5, 5),
        (3, 3, 3),
        (5, 6, 7),
        (5,) * 5,
    ):
        y = white(shape)
        if y.size > 1:
            y.flat[1] = np.nan
        result = wf.denoise(y, effort=effort, robust=robust, fill=True, sigma=1 if y.size % 2 else None)
        assert result.shape == shape
        assert (abs(result) < 6).all()


def test_channels_are_left_apart():
    y = waves((50, 60))[..., None] + white((50, 60, 6)) * np.arange(1, 7)
    np.testing.assert_array_equal(wf.denoise(y, axes=(0, 1))[..., 4], wf.denoise(y[..., 4]))


@pytest.mark.parametrize("spoil", [np.round, lambda y: np.where(np.arange(len(y)) < 4200, 0, y)])
def test_noise_is_found_under_rounding_and_beside_a_constant_region(spoil):
    y = spoil(HEAVISINE + 0.7 * white(6000))
    assert denoise_report(y).summary()["sigma"] == pytest.approx(np.std((y - HEAVISINE)[4200:]), rel=0.1)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("exponent", [0.25, 0.5, 0.8])
@pytest.mark.parametrize("shape", [(2048,), (20_000,), (200, 200)])
def test_a_fractal_is_not_taken_for_noise(shape, exponent, seed):
    rough = fractal(shape, exponent, seed)
    assert mse(wf.denoise(rough), rough) < 0.1 * np.mean(np.diff(rough) ** 2)


def test_noise_on_a_fractal_is_not_overrated():
    rough = fractal((8192,), 0.5)
    sigma = np.diff(rough).std()
    assert denoise_report(rough + sigma * white(8192, 1)).summary()["sigma"] == pytest.approx(sigma, rel=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_each_kind_of_noise_is_recognised(seed):
    rate = 7 + HEAVISINE - HEAVISINE.mean()
    cases = {
        "white": (HEAVISINE, HEAVISINE + 0.7 * white(6000, seed), 18),
        "colored": (HEAVISINE, HEAVISINE + lfilter([0.6], [1, -0.6], white(6000, seed)), 10),
        "varying": (HEAVISINE, HEAVISINE + np.linspace(0.15, 1.5, 6000) * white(6000, seed), 18),
        "poisson": (rate, np.random.default_rng(seed).poisson(rate), 19),
    }
    for kind, (truth, noisy, decibels) in cases.items():
        assert denoise_report(noisy).summary()["noise"] == kind
        assert gain(truth, noisy) > decibels


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("shape", [(128, 128), (40, 40, 40)])
def test_naming_the_noise_helps_in_pictures_and_volumes(shape, effort):
    truth = 4 * waves(shape)
    rate = (truth - truth.min()) ** 2
    cases = {
        "colored": (truth, truth + lfilter([0.6], [1, -0.7], white(shape))),
        "varying": (truth, truth + np.geomspace(0.15, 1.5, shape[-1]) * white(shape)),
        "poisson": (rate, np.random.default_rng(0).poisson(rate)),
    }
    for kind, case in cases.items():
        assert gain(*case, noise=kind, effort=effort) > gain(*case, noise="white", effort=effort) + 0.3


TICKS = np.arange(5000)


@pytest.mark.parametrize("sigma", [0, 0.02, 0.1])
@pytest.mark.parametrize(
    "truth",
    [
        np.cos(np.pi * 0.2 * TICKS**2 / 5000),
        np.sin(TICKS / 300) + 0.5 * np.sin(1.2 * TICKS) * (abs(TICKS - 2500) < 500),
        np.sin(2.6 * TICKS),
        np.sin(3 * TICKS) + TICKS / 300,
        1.0 * (TICKS % 32 < 16),
        1.0 * (TICKS % 50 < 25),
    ],
    ids=["chirp", "burst", "high tone", "tone on a trend", "square", "slower square"],
)
def test_tones_are_not_taken_for_noise(truth, sigma):
    report = denoise_report(truth + sigma * white(5000))
    assert report.summary()["sigma"] == pytest.approx(sigma, rel=0.15, abs=1e-4)
    assert mse(report.values, truth) < sigma**2 + 1e-8


def test_a_sharp_clean_photograph_is_left_nearly_alone():
    for picture in pywt.data.camera()[::2, ::2], pywt.data.camera()[::4, ::4], pywt.data.ascent()[::2, ::2]:
        assert mse(wf.denoise(picture + 0.2 * white(picture.shape)), picture) < 2


@pytest.mark.parametrize("n", [20, 30, 50, 100])
def test_the_noise_of_a_short_record_is_not_underrated(n):
    sigmas = [denoise_report(white(n, seed)).summary()["sigma"] for seed in range(40)]
    assert np.median(sigmas) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("shape", [(5000,), (200, 200)])
def test_rare_photons_are_counts_but_a_clean_train_of_pulses_is_not(shape):
    rate = 0.04 * (1 + np.sin(3 * waves(shape)) ** 2)
    assert gain(rate, np.random.default_rng(0).poisson(rate)) > 15
    pulses = 1.0 * (np.random.default_rng(0).random(shape) < rate)
    np.testing.assert_array_equal(wf.denoise(pulses), pulses)


def test_regions_with_whole_labels_are_not_rare_photons():
    rows, labels = np.mgrid[:20, :24][0], np.zeros((100, 100))
    labels[10:50, 10:45], labels[60:80, 60:90] = 1, 2
    for picture in rows, labels:
        np.testing.assert_array_equal(wf.denoise(picture), picture)


@pytest.mark.parametrize("shape", [(4001,), (151, 151)])
def test_noise_is_found_under_a_regular_mask(shape):
    y = waves(shape) + 0.1 * white(shape)
    y.flat[::2] = np.nan
    assert denoise_report(y).summary()["sigma"] == pytest.approx(0.1, rel=0.1)


def test_varying_noise_is_found_between_gaps():
    y = HEAVISINE + np.linspace(0.1, 1, 6000) * white(6000)
    report = denoise_report(np.where(white(6000, 1) < 0.2, np.nan, y), fill=True)
    assert report.summary()["noise"] == "varying"
    assert mse(report.values, HEAVISINE) < 0.1 * mse(y, HEAVISINE)


@pytest.mark.parametrize(("shape", "share"), [((4000,), 0.001), ((200, 200), 0.02)])
def test_a_steep_noisy_ramp_goes_on_through_a_wide_gap_at_its_end(shape, share):
    ramp = sum(np.ix_(*map(np.arange, shape))) * 1.0
    y = ramp + 0.1 * white(shape)
    y[-shape[0] // 8 :] = np.nan
    assert abs(wf.denoise(y, fill=True) - ramp).max() < share * ramp.max()


def test_blurred_noise_is_recognised_on_a_smooth_picture_but_not_by_itself():
    truth, grain = 3 * waves((200, 200)), gaussian_filter(white((200, 200)), 0.8)
    assert gain(truth, truth + grain) > 6
    assert mse(wf.denoise(grain), grain) < 0.02 * grain.var()


@pytest.mark.parametrize("photons", [4, 30, 100])
def test_counts_are_recognised_in_a_photograph_and_white_noise_is_not_taken_for_them(photons):
    rate, rng = photons * (pywt.data.camera() / 255 + 0.02), np.random.default_rng(0)
    for kind, y in ("poisson", rng.poisson(rate)), ("white", rng.normal(rate, rate.mean() ** 0.5)):
        assert denoise_report(y).summary()["noise"] == kind


@pytest.mark.parametrize("truth", [HEAVISINE, 3 * waves((90, 90))])
def test_spikes_are_listed_and_do_no_harm(truth):
    errors = []
    for rng in map(np.random.default_rng, range(4)):
        sound, places = rng.normal(truth, 0.5), rng.choice(truth.size, truth.size // 50, False)
        spiky = sound.copy()
        spiky.flat[places] += rng.choice([-1, 1], len(places)) * rng.uniform(4, 10, len(places))
        report = denoise_report(spiky, robust=True)
        assert len(np.setxor1d(report.outliers, places)) < 0.1 * len(places)
        errors.append(mse(report.values, truth) / mse(wf.denoise(sound), truth))
    assert np.mean(errors) < 1.4


@pytest.mark.parametrize(
    ("shape", "missing"),
    [((6000,), 0.6), ((6000,), 0.8), ((6000,), 0.95), ((120, 130), 0.5), ((120, 130), 0.8)],
)
def test_noise_is_found_and_removed_when_most_samples_are_missing(shape, missing):
    truth, rng = waves(shape), np.random.default_rng(0)
    report = denoise_report(np.where(rng.random(shape) < missing, np.nan, rng.normal(truth, 0.3)), fill=True)
    assert report.summary()["sigma"] == pytest.approx(0.3, rel=0.15)
    assert mse(report.values, truth) < 0.3 * 0.3**2


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_is_not_noise_so_a_ramp_is_continued_into_gaps_at_its_ends(dtype):
    ramp = (0.3 * np.arange(301) - 5).astype(dtype)
    gappy = ramp.copy()
    gappy[:3] = gappy[100:140] = gappy[-1] = np.nan
    np.testing.assert_allclose(wf.denoise(gappy, fill=True), ramp, atol=1e-4)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"noise": "pink"}, "Choose from"),
        ({"noise": "poisson"}, "none below 0"),
        ({"sigma": -1}, "sigma must be"),
        ({"effort": "slow"}, "Choose from"),
        ({"workers": 0}, "workers must be"),
    ],
)
def test_a_wrong_keyword_is_named(keywords, words):
    with pytest.raises(ValueError, match=words):
        wf.denoise(HEAVISINE, **keywords)
