"""A trainable deep wavelet-based network, which starts as the closed-form network of one layer."""

from collections.abc import Sequence
from types import EllipsisType

import torch
from torch import Tensor, nn

from ..checks import as_count
from ..shrinkage import soft, wiener
from .transforms import DWT, IDWT

_FLOOR = 0.01  # of the noise variance: keeps roots and logarithms of energies away from zero


class WBNN(nn.Module):
    """A deep wavelet-based neural network that removes white noise (section 4 of the WBNN paper).

    Each layer transforms ``width`` shifted copies of the data, shrinks them and averages the results. The
    first applies soft thresholds that start at BayesShrink's closed form. Each later layer shrinks the noisy
    coefficients afresh, guided by the estimate so far, and mixes its result in with a weight that starts at
    zero. So the untrained network is exactly its first layer.

    Parameters
    ----------
    wavelets : sequence of str
        One orthonormal wavelet for each layer.
    level : int
        Levels in each transform. The coarse block passes unchanged.
    ndim : int
        How many of the last axes hold the signal. Any size will do, whatever it was trained on.
    width : int
        Shifted copies in each layer.

    Examples
    --------
    >>> noise = torch.randn(2, 1, 40, 50)
    >>> bool(WBNN()(noise, sigma=1.0).std() < 0.4)
    True
    """

    def __init__(
        self,
        wavelets: Sequence[str] = ("sym4", "haar", "db2", "sym4"),
        level: int = 4,
        ndim: int = 2,
        width: int = 4,
    ) -> None:
        super().__init__()
        if isinstance(wavelets, str) or not wavelets:
            raise ValueError(
                f"wavelets must list one name for each layer, as in ['sym4', 'db2']; got {wavelets!r}."
            )
        self.ndim, sizes = ndim, (as_count(level, "level"), ndim, as_count(width, "width"))
        self.first = _ThresholdLayer(wavelets[0], *sizes)
        self.later = nn.ModuleList(_GuidedLayer(wavelet, *sizes) for wavelet in wavelets[1:])

    def forward(self, noisy: Tensor, sigma: Tensor | float) -> Tensor:
        """The estimate, given the noise's standard deviation: a number, or a tensor that broadcasts."""
        if not isinstance(sigma, Tensor) and not 0 < sigma < torch.inf:
            raise ValueError(f"sigma must be a finite number > 0; got {sigma!r}.")
        if noisy.ndim < self.ndim:
            raise ValueError(
                f"noisy must have at least ndim={self.ndim} axes; its shape is {tuple(noisy.shape)}."
            )
        y = noisy / sigma
        estimate = self.first(y)
        for layer in self.later:
            estimate = layer(y, estimate)
        return estimate * sigma


class _Layer(nn.Module):
    """What layers share: the way to the coefficients of the shifted copies, and back."""

    def __init__(self, wavelet: str, level: int, ndim: int, width: int) -> None:
        super().__init__()
        self.dwt, self.idwt = DWT(wavelet, level, ndim), IDWT(wavelet, level, ndim)
        if not self.dwt.layout((1,) * ndim).bank.orthogonal:
            raise ValueError(f"wavelets must be orthonormal, so that noise stays white; {wavelet!r} is not.")
        self.level, self.ndim, self.width, self.n_bands = level, ndim, width, 1 + level * (2**ndim - 1)

    def analyse(self, x: Tensor) -> Tensor:
        shape, margin = x.shape[-self.ndim :], self.width - 1
        for axis in range(-self.ndim, 0):
            period = max(2 * x.shape[axis] - 2, 1)
            index = torch.arange(-margin, x.shape[axis] + margin, device=x.device) % period
            x = x.index_select(axis, index.minimum(period - index))  # mirrored at both ends
        return self.dwt(torch.stack([x[_window(k, shape, margin)] for k in range(self.width)]))

    def synthesise(self, c: Tensor) -> Tensor:
        margin = self.width - 1
        copies = (x[_window(margin - k, c.shape[-self.ndim :], -margin)] for k, x in enumerate(self.idwt(c)))
        return torch.stack([*copies]).mean(0)

    def band_numbers(self, c: Tensor) -> Tensor:
        return _band_numbers(c.shape[-self.ndim :], self.dwt.wavelet, self.level, c.device)


class _ThresholdLayer(_Layer):
    """Soft thresholds of sigma^2 / sigma_signal (BayesShrink), times a learned factor for each band."""

    def __init__(self, wavelet: str, level: int, ndim: int, width: int) -> None:
        super().__init__(wavelet, level, ndim, width)
        self.log_factors = nn.Parameter(torch.zeros(self.n_bands))

    def forward(self, y: Tensor) -> Tensor:
        c = self.analyse(y)
        bands, squares = self.band_numbers(c), c.flatten(-self.ndim).to(self.log_factors.dtype) ** 2
        sums = squares.new_zeros(*squares.shape[:-1], self.n_bands).index_add(-1, bands.ravel(), squares)
        counts = sums.new_zeros(self.n_bands).index_add(0, bands.ravel(), sums.new_ones(bands.numel()))
        signal = sums / counts.clamp(min=1) - 1
        thresholds = self.log_factors.exp() * signal.clamp(min=_FLOOR).rsqrt()
        return self.synthesise(soft(c, _spread(thresholds, bands) * (bands > 0), torch))


class _GuidedLayer(_Layer):
    """A Wiener rule whose log odds are linear, band by band, in the logarithms of three local energies."""

    def __init__(self, wavelet: str, level: int, ndim: int, width: int) -> None:
        super().__init__(wavelet, level, ndim, width)
        self.weights = nn.Parameter(torch.tensor([[0.5], [0.5], [0.0], [0.0]]).repeat(1, self.n_bands))
        self.share = nn.Parameter(torch.zeros(()))

    def forward(self, y: Tensor, estimate: Tensor) -> Tensor:
        c, guide = self.analyse(y), self.analyse(estimate)
        bands = self.band_numbers(c)
        detail = bands > 0
        own, noisy = (guide * detail) ** 2, (c * detail) ** 2
        energies = own, _local_mean(own, self.ndim), _local_mean(noisy, self.ndim)
        *weights, log_odds = _spread(self.weights, bands)
        for weight, energy in zip(weights, energies, strict=True):
            log_odds = log_odds + weight * (energy + _FLOOR).log()
        shrunk = torch.where(detail, wiener(c, log_odds.clamp(max=30).exp(), 1, torch), c)
        return estimate + self.share * (self.synthesise(shrunk) - estimate)


def _window(start: int, shape: Sequence[int], extra: int) -> tuple[EllipsisType | slice, ...]:
    return ..., *(slice(start, start + n + extra) for n in shape)


def _spread(table: Tensor, bands: Tensor) -> Tensor:
    """For each coefficient, the entry of its band along the last axis of ``table``."""
    return table.index_select(-1, bands.ravel()).unflatten(-1, bands.shape)


def _local_mean(x: Tensor, ndim: int) -> Tensor:
    """The mean over three neighbours along each axis."""
    for axis in range(-ndim, 0):
        n = x.shape[axis]
        padded = torch.cat([x.narrow(axis, 0, 1), x, x.narrow(axis, n - 1, 1)], axis)
        x = padded.narrow(axis, 0, n) + x + padded.narrow(axis, 2, n)
    return x / 3**ndim


# An operator, so that the compiler does not look inside.
@torch.library.custom_op("wavefit::band_numbers", mutates_args=())
def _band_numbers(shape: Sequence[int], wavelet: str, level: int, device: torch.device) -> Tensor:
    """0 for a coarse coefficient. A band's number depends on its level and orientation, not on the shape."""
    numbers = torch.zeros(shape, dtype=torch.int64, device=device)
    for band in DWT(wavelet, level, len(shape)).bands(tuple(shape)):
        bits = sum(2**axis for axis, letter in enumerate(band.orientation) if letter == "d")
        numbers[band.index] = (band.level - 1) * (2 ** len(shape) - 1) + bits
    return numbers


_band_numbers.register_fake(
    lambda shape, wavelet, level, device: torch.empty(shape, dtype=torch.int64, device=device)
)
